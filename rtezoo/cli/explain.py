"""Measure where in an answer rankers' attention falls.

Usage: rtezoo explain --model=RUN[,RUN] --data=F --positions [--out=PLOT.png] [--json]

1 is uniform attention. The table shows each tenth of an answer, and the plot each hundredth.
"""

import json
import sys
from pathlib import Path

from absl import flags

import rtezoo
from rtezoo.cli import common
from rtezoo.cli.tables import print_table
from rtezoo.errors import ConfigError

_DEFAULT_PLOT = "positions.png"


def define(values: flags.FlagValues) -> None:
    meaning = "Runs of oarnn, iarnn_word or iarnn_context, joined by commas."
    flags.DEFINE_multi_string("model", None, meaning, values, required=True)
    meaning = "Held-out questions with their answers; labels are not needed."
    flags.DEFINE_multi_string("data", None, meaning, values, required=True)
    flags.DEFINE_bool("positions", False, "Average attention by relative position.", values)
    meaning = f"The plot: .png, .svg or .pdf. By default {_DEFAULT_PLOT}, unless that exists."
    flags.DEFINE_string("out", None, meaning, values)
    common.define_json(values)
    common.define_table(values)


def run(values: flags.FlagValues) -> None:
    from rtezoo.analysis import positions
    from rtezoo.data.layouts import QUESTIONS
    from rtezoo.data.question_tables import in_folder
    from rtezoo.data.tables import read_rows

    if not values.positions:
        raise ConfigError("Say what to explain: --positions.")
    out = Path(values.out or _DEFAULT_PLOT).expanduser()
    positions.check_picture(out)
    if values.out is None and out.exists():
        raise ConfigError(f"{out} exists. Name the plot with --out, which may replace it.")
    table = common.table(values)
    paths = [in_folder(path, "test") for path in common.test_files(values.data, "ranking")]
    tables = (read_rows(path, labelled=False, layout=QUESTIONS, **table) for path in paths)
    pairs = [(row.first, row.second) for rows in tables for row in rows]
    if not pairs:
        raise ConfigError("--data holds no rows. Give questions with their answers.")
    common.start_tensorflow()
    folders = list(dict.fromkeys(common.files(values.model) or []))
    runs = [*map(rtezoo.load, folders)]
    names = [each.model.name for each in runs]
    if len(set(names)) < len(names):
        names = [f"{name} ({folder})" for name, folder in zip(names, folders, strict=True)]
    found = {n: positions.profile(r.attention(pairs)) for n, r in zip(names, runs, strict=True)}
    sources = ", ".join(Path(str(path)).name for path in paths)
    positions.plot(found, f"{len(pairs):,} answers of {sources}", out)
    if values.json:
        print(json.dumps({name: each.tolist() for name, each in found.items()}))
    else:
        tenths = zip(*(each.reshape(10, -1).mean(axis=1) for each in found.values()), strict=True)
        rows = (
            [f"{10 * n}–{10 * n + 10}%", *map("{:.2f}".format, row)] for n, row in enumerate(tenths)
        )
        print_table(["position", *found], rows, numbers=len(found))
    print(f"Wrote {out}", file=sys.stderr)
