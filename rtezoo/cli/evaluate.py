"""Score a run on labelled pairs.

Usage: rtezoo evaluate --model=RUN --data=F [--json]
"""

import json
from collections.abc import Mapping
from typing import Any

from absl import flags

from rtezoo.cli import common
from rtezoo.cli.tables import RANK_METRICS, headline, print_table


def define(values: flags.FlagValues) -> None:
    common.define_run(values)
    meaning = "Files of labelled pairs, or what `train --data` takes, for its test set."
    flags.DEFINE_multi_string("data", None, meaning, values, required=True)
    meaning = (
        "Which questions a ranker is scored on: answerable (they have a right answer), clean "
        "(and a wrong one) or all (an unanswerable one scores 0)."
    )
    flags.DEFINE_string("questions", "answerable", meaning, values)
    common.define_json(values)
    common.define_reading(values)


def run(values: flags.FlagValues) -> None:
    reading = common.reading(values)
    trained = common.open_run(values)
    paths = common.test_files(values.data, trained.model.task)
    scores = trained.evaluate(paths, questions=values.questions, **reading)
    if values.json:
        print(json.dumps(scores))
        return
    print(headline(scores), end="\n\n")
    if "baselines" in scores:
        _print_baselines(trained.model.name, scores)
    else:
        _print_classes(scores)


def _print_baselines(name: str, scores: Mapping[str, Any]) -> None:
    rankers = {name: scores, "BM25": scores["baselines"]["bm25"]}
    rankers["chance"] = scores["baselines"]["chance"]
    rows = ([each, *(f"{of[key]:.4f}" for key in RANK_METRICS)] for each, of in rankers.items())
    print_table(["ranker", *RANK_METRICS.values()], rows, numbers=len(RANK_METRICS))


def _print_classes(scores: Mapping[str, Any]) -> None:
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
