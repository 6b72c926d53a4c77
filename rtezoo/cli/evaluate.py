"""Score a run on labelled pairs.

Usage: rtezoo evaluate --model=RUN --data=F [--json]
"""

import json

from absl import flags

import rtezoo
from rtezoo.cli import common
from rtezoo.cli.tables import headline, print_table


def define(values: flags.FlagValues) -> None:
    common.define_run(values)
    meaning = "Files of labelled pairs, or snli or multinli for that download's test set."
    flags.DEFINE_multi_string("data", None, meaning, values, required=True)
    common.define_json(values)
    common.define_reading(values)


def run(values: flags.FlagValues) -> None:
    from rtezoo.data import downloads
    from rtezoo.data.examples import read_examples

    paths = [
        downloads.fetch(str(path)).test
        if str(path) in downloads.DATASETS and not path.is_file()
        else path
        for path in common.files(values.data) or []
    ]
    examples = read_examples(paths, **common.reading(values))
    common.start_tensorflow()
    scores = rtezoo.load(values.model).evaluate(examples)
    if values.json:
        print(json.dumps(scores))
        return
    print(headline(scores), end="\n\n")
    measures, classes = ["precision", "recall", "f1"], scores["classes"]
    print_table(
        ["label", *measures, "pairs"],
        (
            [name, *(f"{of[m]:.2%}" for m in measures), of["examples"]]
            for name, of in classes.items()
        ),
        numbers=4,
    )
    print()
    rows = ([name, *counts] for name, counts in zip(classes, scores["confusion"], strict=True))
    print_table(["true \\ predicted", *classes], rows, numbers=len(classes))
