"""Score a run on labelled pairs.

Usage: rtezoo evaluate --model=RUN --data=F [--label=NAME --precision=P] [--json]
"""

import json
from collections.abc import Mapping
from typing import Any

from absl import flags

from rtezoo.cli import common
from rtezoo.cli.tables import headline, print_table
from rtezoo.formatting import RANKING, figure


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
    paths = common.test_files(values.data, trained.model.task)
    asked = {name: getattr(values, name) for name in ("questions", "label", "precision")}
    scores = trained.evaluate(paths, **asked, **reading)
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
    rows = ([each, *(figure(key, of[key]) for key in RANKING)] for each, of in rankers.items())
    print_table(["ranker", *RANKING.values()], rows, numbers=len(RANKING))


def _print_classes(scores: Mapping[str, Any]) -> None:
    measures, classes = ["precision", "recall", "f1"], scores["classes"]
    print_table(
        ["label", *measures, "pairs"],
        (
            [name, *(figure(m, of[m]) for m in measures), of["examples"]]
            for name, of in classes.items()
        ),
        numbers=4,
    )
    print()
    rows = ([name, *counts] for name, counts in zip(classes, scores["confusion"], strict=True))
    print_table(["true \\ predicted", *classes], rows, numbers=len(classes))
    print(f"\ncalibration error {scores['calibration_error']:.3f}")
    if found := scores.get("operating_point"):
        print(
            "{label}: no threshold reaches a precision of {wanted:.1%}".format(**found)
            if found["threshold"] is None
            else "{label}: at a probability of {threshold} or more, precision is "
            "{precision:.2%} and recall {recall:.2%}".format(**found)
        )
