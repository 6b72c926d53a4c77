"""Label or score one pair or every row of a table, or rank a question's candidates.

Usage: rtezoo predict [--model=RUN] (--data=F | --premise=S --hypothesis=S) [--out=F] [--json]
       rtezoo predict --model=RANKER (--data=F | --question=S (--candidates=F | --answer=S))
"""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from absl import flags

from rtezoo.cli import common, inputs
from rtezoo.cli.tables import print_parts
from rtezoo.data.tables import Row
from rtezoo.errors import ConfigError
from rtezoo.formats import writers
from rtezoo.formats.files import format_suffix
from rtezoo.runtime.run import Run
from rtezoo.tasks.display import Record

Result = tuple[Row, Record]  # A blank row has an empty record.

_ROWS_AT_ONCE = 8192


def define(values: flags.FlagValues) -> None:
    common.define_run(values)
    inputs.define(values)
    meaning = (
        "A .csv, .tsv or .jsonl file to write: each input row, with its prediction. A ranker "
        "also writes a TREC run, to a .trec or .run file."
    )
    flags.DEFINE_string("out", None, meaning, values)
    common.define_overwrite(values)


def run(values: flags.FlagValues) -> None:
    inputs.check(values)
    if values.json and values.out:
        raise ConfigError("--json is for standard output. For a JSON file, give --out=NAME.jsonl.")
    out = common.output(values, inputs.sources(values))
    trained = common.open_run(values)
    results, display = _predict(trained, inputs.rows(values, trained)), trained.task.display
    if out:
        _write(results, out, trained)
    elif values.json:
        for _, record in results:
            print(writers.json_line(record))
    elif values.candidates:
        print(*display.listing(results), sep="\n")
    elif values.data is None:
        print_parts(display.details(next(results)[1]))
    else:
        for _, record in results:
            print(display.line(record) if record else "")


def _predict(run: Run, rows: Iterator[Row]) -> Iterator[Result]:
    while chunk := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        run.check_rows(chunk)
        records = run.task.records(run.outputs([row.pair for row in chunk]), run.labels)
        for row, record in zip(chunk, records, strict=True):
            yield row, {} if row.is_blank else record


def _write(results: Iterable[Result], out: Path, run: Run) -> None:
    display = run.task.display
    if lines := display.writers.get(format_suffix(out)):
        with writers.writing(out) as file:
            file.writelines(lines((result for result in results if result[1]), run.name))
    else:
        rows = (_beside(row.cells, record and display.columns(record)) for row, record in results)
        writers.write_rows(rows, out)
    print(f"Wrote {out}", file=sys.stderr)


def _beside(cells: Mapping[str, Any], added: Mapping[str, Any]) -> dict[str, Any]:
    """Adds a prediction to a row's own cells, under names that replace none of them."""
    suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
    suffix = next(s for s in suffixes if not any(name + s in cells for name in added))
    return {**cells, **{name + suffix: value for name, value in added.items()}}
