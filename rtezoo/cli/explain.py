"""Show what predictions rest on, or where in an answer rankers' attention falls.

Usage: rtezoo explain [--model=RUN] (--premise=S --hypothesis=S | --data=F) [--out=F.html|F.png]
       rtezoo explain --model=RANKER --question=S (--answer=S | --candidates=F)
       rtezoo explain --model=RANKER[,RANKER] --data=F --positions [--out=PLOT.png]

With --positions, 1 is uniform attention. The table shows tenths of an answer, the plot hundredths.
"""

import itertools
import json
import sys
from pathlib import Path

from absl import flags

import rtezoo
from rtezoo.cli import common, inputs
from rtezoo.cli.startup import start_tensorflow
from rtezoo.cli.tables import console, print_table
from rtezoo.errors import ConfigError, DataError

_DEFAULT_PLOT = "positions.png"


def define(values: flags.FlagValues) -> None:
    common.define_run(values)
    inputs.define(values)
    meaning = "How many of a file's first rows, or of the best candidates, to explain."
    flags.DEFINE_integer("top", 10, meaning, 1, flag_values=values)
    flags.DEFINE_bool("positions", False, "Average rankers' attention by position.", values)
    meaning = f"A .png, .svg, .pdf or .html file. For --positions, by default {_DEFAULT_PLOT}."
    flags.DEFINE_string("out", None, meaning, values)
    common.define_overwrite(values)


def run(values: flags.FlagValues) -> None:
    inputs.check(values)
    default = _DEFAULT_PLOT if values.positions else None
    out = common.output(values, inputs.sources(values), default)
    start_tensorflow()
    (_positions if values.positions else _predictions)(values, out)


def _predictions(values: flags.FlagValues, out: Path | None) -> None:
    from rtezoo.analysis import drawing, pages

    if out:
        pages.check_name(out, drawing.KINDS)
    trained = common.open_run(values)
    rows = (row for row in inputs.rows(values, trained) if not row.is_blank)
    if values.candidates:
        candidates = list(rows)
        best = trained.rank(values.question, [row.second for row in candidates])
        rows = (candidates[ranked.index] for ranked in best)
    explanations = []
    for row in itertools.islice(rows, values.top):
        try:
            explanations.append(trained.explain(*row.pair))
        except DataError as error:
            raise DataError(f"{row.where}: {error}") from None
    if not explanations:
        raise DataError("--data holds no pairs to explain.")
    if values.json:
        print(*(json.dumps(each.as_dict()) for each in explanations), sep="\n")
    if out:
        drawing.draw(explanations, out, overwrite=values.overwrite)
        print(f"Wrote {out}", file=sys.stderr)
    elif not values.json:
        output = console()
        for explanation in explanations:
            for part in drawing.as_text(explanation, output):
                output.print(part)
            print()
    if next(rows, None) is not None:
        print(f"There are more than these {values.top}; raise --top for them.", file=sys.stderr)


def _positions(values: flags.FlagValues, out: Path) -> None:
    from rtezoo.analysis import pages, positions

    pages.check_name(out)
    folders = list(dict.fromkeys(common.files(values.model) or []))
    runs = [rtezoo.load(folder, truncate=values.truncate) for folder in folders]
    for each in runs:
        each.require("attend")
    pairs = [row.pair for row in inputs.rows(values, runs[0]) if not row.is_blank]
    if not pairs:
        raise ConfigError("--data holds no rows. Give questions with their answers.")
    names = [each.name for each in runs]
    if len(set(names)) < len(names):
        names = [f"{name} ({folder})" for name, folder in zip(names, folders, strict=True)]
    found = {n: positions.profile(r.attention(pairs)) for n, r in zip(names, runs, strict=True)}
    source = f" of {', '.join(path.name for path in inputs.sources(values))}" if values.data else ""
    positions.plot(found, f"{len(pairs):,} answers{source}", out)
    if values.json:
        print(json.dumps({name: each.tolist() for name, each in found.items()}))
    else:
        tenths = zip(*(each.reshape(10, -1).mean(axis=1) for each in found.values()), strict=True)
        rows = (
            [f"{10 * n}–{10 * n + 10}%", *map("{:.2f}".format, row)] for n, row in enumerate(tenths)
        )
        print_table(["position", *found], rows, numbers=len(found))
    print(f"Wrote {out}", file=sys.stderr)
