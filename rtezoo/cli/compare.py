"""Compare runs on the same data: scores with intervals, significance, size and speed.

Usage: rtezoo compare --models=RUN,RUN,... --data=F [--out=report.html] [--json]

Runs that differ only in their seed are shown as one model, with a mean and a spread.
"""

import json
import sys

from absl import flags

import rtezoo
from rtezoo.cli import common
from rtezoo.cli.startup import start_tensorflow
from rtezoo.cli.tables import print_table


def define(values: flags.FlagValues) -> None:
    common.define_runs(values)
    common.define_scoring(values)
    meaning = "An HTML report, which adds plots, confusion matrices and the worst mistakes."
    flags.DEFINE_string("out", None, meaning, values)
    common.define_overwrite(values)
    common.define_truncate(values)


def run(values: flags.FlagValues) -> None:
    reading = common.reading(values)
    out = common.output(values, common.files(values.data) or [])
    start_tensorflow()
    from rtezoo.analysis import report

    runs = [rtezoo.load(p, truncate=values.truncate) for p in common.files(values.models) or []]
    data = common.test_files(values.data, runs[0].task.name)
    comparison = rtezoo.compare(
        runs, data, out=out, overwrite=values.overwrite, questions=values.questions, **reading
    )
    if values.json:
        print(json.dumps(comparison))
    else:
        header, rows = report.table(comparison)
        print(f"On {report.subject(comparison)}\n")
        print_table(header, rows, numbers=len(header) - 1)
    if values.out:
        print(f"Wrote {values.out}", file=sys.stderr)
