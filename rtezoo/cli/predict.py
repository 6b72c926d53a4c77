"""Label or score one pair or every row of a table, or rank a question's candidates.

Usage: rtezoo predict [--model=RUN] (--data=F | --premise=S --hypothesis=S) [--out=F] [--json]
       rtezoo predict --model=RANKER (--data=F | --question=S (--candidates=F | --answer=S))
"""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

import rtezoo
from rtezoo.cli import common, inputs
from rtezoo.cli.tables import print_table
from rtezoo.errors import ConfigError

if TYPE_CHECKING:
    from rtezoo.data.tables import Row

Result = tuple["Row", dict[str, Any]]  # A row, and what --json prints for it.

_ROWS_AT_ONCE = 8192


def define(values: flags.FlagValues) -> None:
    common.define_run(values)
    inputs.define(values)
    meaning = (
        "A .csv, .tsv or .jsonl file to write: each input row, with its prediction. A ranker "
        "also writes a TREC run, to a .trec or .run file."
    )
    flags.DEFINE_string("out", None, meaning, values)


def run(values: flags.FlagValues) -> None:
    from rtezoo.formats import writers

    inputs.check(values)
    if values.json and values.out:
        raise ConfigError("--json is for standard output. For a JSON file, give --out=NAME.jsonl.")
    trained = common.open_run(values)
    results = _predict(trained, inputs.rows(values, task := trained.model.task))
    if values.out:
        _write(results, Path(values.out).expanduser(), trained)
    elif values.json:
        for _, result in results:
            print(writers.json_line(result))
    elif values.candidates:
        best = enumerate(sorted(results, key=lambda each: -each[1]["score"]), 1)
        for rank, (row, result) in best:
            print(rank, f"{result['score']:.4f}", " ".join(row.second.split()), sep="\t")
    elif task == "ranking":
        for _, result in results:
            print(result["score"])
    elif values.data is None:
        label, probabilities = next(results)[1].values()
        print(label, end="\n\n")
        shares = ([name, f"{p:.1%}"] for name, p in probabilities.items())
        print_table(["label", "probability"], shares, numbers=1)
    else:
        for _, result in results:
            print(f"{result['label']}\t{result['probabilities'][result['label']]:.4f}")


def _predict(run: "rtezoo.Run", rows: Iterable["Row"]) -> Iterator[Result]:
    from rtezoo.runtime.explanations import predictions

    rows = iter(rows)
    while chunk := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        run.check_lengths(text for row in chunk for text in row.long_texts().items())
        outputs = run.decide(row.pair for row in chunk)
        yield from zip(chunk, predictions(run.labels, outputs), strict=True)


def _write(results: Iterable[Result], out: Path, run: "rtezoo.Run") -> None:
    from rtezoo.data.candidates import TREC_SUFFIXES, trec_lines
    from rtezoo.formats import writers
    from rtezoo.formats.files import format_suffix

    if run.model.task == "ranking" and format_suffix(out) in TREC_SUFFIXES:
        with writers.writing(out) as file:
            scored = ((row, result["score"]) for row, result in results)
            file.writelines(trec_lines(scored, run.model.name))
    else:
        writers.write_rows(itertools.starmap(_beside_input, results), out)
    print(f"Wrote {out}", file=sys.stderr)


def _beside_input(row: "Row", result: Mapping[str, Any]) -> dict[str, Any]:
    """Adds the prediction to the row's own cells, under names that replace none of them."""
    cells: dict[str, Any] = dict(row.cells)
    added = result
    if "label" in result:
        shares = {f"p_{name}": p for name, p in result["probabilities"].items()}
        added = {"prediction": result["label"], **shares}
    suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
    suffix = next(s for s in suffixes if not any(name + s in cells for name in added))
    return cells | {name + suffix: value for name, value in added.items()}
