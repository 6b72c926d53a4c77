"""Label one pair, or every row of a table.

Usage: rtezoo predict --model=RUN (--data=F | --premise=S --hypothesis=S) [--out=F] [--json]
"""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

import rtezoo
from rtezoo.cli import common
from rtezoo.cli.tables import print_table
from rtezoo.errors import ConfigError

if TYPE_CHECKING:
    from rtezoo.data.tables import Row

_ROWS_AT_ONCE = 8192


def define(values: flags.FlagValues) -> None:
    common.define_run(values)
    flags.DEFINE_string("data", None, "A file of pairs; labels are not needed.", values)
    flags.DEFINE_string("premise", None, "The first sentence of a single pair.", values)
    flags.DEFINE_string("hypothesis", None, "Its second sentence.", values)
    meaning = "A .csv, .tsv or .jsonl file to write: each input row, with its prediction."
    flags.DEFINE_string("out", None, meaning, values)
    common.define_json(values)
    common.define_columns(values)


def run(values: flags.FlagValues) -> None:
    from rtezoo.data import output
    from rtezoo.data.tables import read_rows

    pair = values.premise, values.hypothesis
    if pair.count(None) != (0 if values.data is None else 2):
        raise ConfigError("Give either --data=FILE, or both --premise and --hypothesis.")
    if values.json and values.out:
        raise ConfigError("--json is for standard output. For a JSON file, give --out=NAME.jsonl.")
    columns = common.mapping("columns", values.columns, ":")
    out = None if values.out is None else Path(values.out).expanduser()
    if values.data is None:
        rows = read_rows([pair], labelled=False)
    else:
        data = Path(values.data).expanduser()
        if out and out.exists() and data.exists() and out.samefile(data):
            raise ConfigError(f"--out would replace the input, {data}. Name another file.")
        rows = read_rows(data, columns=columns, labelled=False)
    common.start_tensorflow()
    results = _predict(rtezoo.load(values.model), rows)
    if out:
        output.write_rows((_beside_input(*result) for result in results), out)
        print(f"Wrote {out}", file=sys.stderr)
    elif values.json:
        for _, label, probabilities in results:
            print(output.json_line({"label": label, "probabilities": probabilities}))
    elif values.data is None:
        _, label, probabilities = next(results)
        print(label, end="\n\n")
        shares = ([name, f"{p:.1%}"] for name, p in probabilities.items())
        print_table(["label", "probability"], shares, numbers=1)
    else:
        for _, label, probabilities in results:
            print(f"{label}\t{probabilities[label]:.4f}")


def _predict(
    run: "rtezoo.Run", rows: Iterable["Row"]
) -> Iterator[tuple["Row", str, dict[str, float]]]:
    """Streams each row with its label and probabilities."""
    rows = iter(rows)
    while chunk := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        probabilities, numbers = run.decide((row.first, row.second) for row in chunk)
        shares = probabilities.astype(float).round(7).tolist()
        for row, number, share in zip(chunk, numbers.tolist(), shares, strict=True):
            yield row, run.labels[number], dict(zip(run.labels, share, strict=True))


def _beside_input(row: "Row", label: str, probabilities: Mapping[str, float]) -> dict[str, Any]:
    """Adds the prediction to the row's own cells, under names that replace none of them."""
    cells: dict[str, Any] = dict(row.cells)
    added = {"prediction": label, **{f"p_{name}": p for name, p in probabilities.items()}}
    suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
    suffix = next(s for s in suffixes if not any(name + s in cells for name in added))
    return cells | {name + suffix: value for name, value in added.items()}
