"""Score a run on labelled pairs.

Usage: rtezoo evaluate --model=RUN --data=F [--label=NAME --precision=P] [--json]
"""

import json

from absl import flags

from rtezoo.cli import common
from rtezoo.cli.tables import headline, print_parts


def define(values: flags.FlagValues) -> None:
    common.define_run(values)
    common.define_scoring(values)
    flags.DEFINE_string("label", None, "A label to find a threshold for, with --precision.", values)
    flags.DEFINE_float(
        "precision", None, "The precision wanted for it, such as 0.95.", flag_values=values
    )


def run(values: flags.FlagValues) -> None:
    reading = common.reading(values)
    trained = common.open_run(values)
    paths = common.test_files(values.data, trained.task.name)
    asked = {name: getattr(values, name) for name in ("questions", "label", "precision")}
    scores = trained.evaluate(paths, **asked, **reading)
    if values.json:
        print(json.dumps(scores))
        return
    display = trained.task.display
    print_parts([headline(display, scores), *display.breakdown(scores, trained.name)])
