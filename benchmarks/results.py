"""Trains the zoo with the stock commands, and writes the accuracy tables of docs/results.md.

    python -m benchmarks.results --train=F --dev=F --test=F --vectors=F --work=runs/results

A run under --work is kept while its command and recipe are unchanged, so this can be interrupted.
"""

import json
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from absl import app, flags

import rtezoo
from benchmarks.harness.cache import cached
from benchmarks.harness.processes import RTEZOO, Cost, cost_of
from benchmarks.harness.tables import markdown, minutes, write_section
from benchmarks.harness.timing import seconds
from rtezoo import registry
from rtezoo.cli.startup import start_tensorflow
from rtezoo.data.examples import read_examples

TRAIN = flags.DEFINE_string("train", None, "SNLI training pairs.", required=True)
DEV = flags.DEFINE_string("dev", None, "SNLI's dev set.", required=True)
TEST = flags.DEFINE_string("test", None, "SNLI's test set.", required=True)
VECTORS = flags.DEFINE_string("vectors", None, "300-d GloVe.", required=True)
WORK = flags.DEFINE_string("work", "runs/results", "Where the runs go.")
PARTS = flags.DEFINE_list("parts", "accuracy,ablations", "The tables to write.")
ONLY = flags.DEFINE_list("only", None, "Just train these runs, and score no test.")


class Row(NamedTuple):
    """One run: its folder's name, its model, what it sets, and its paper's test accuracy."""

    name: str
    model: str
    options: str = ""
    published: str = "–"


ZOO = [
    Row(model, model, published=published)
    for model, published in {
        "fast_align": "–",
        "feature_lr": "78.2",
        "siamese_bilstm": "83.3",
        "inner_attention": "84.2",
        "attention_lstm": "82.3",
        "match_lstm": "86.1",
        "infersent_lstm": "80.7",
        "infersent_gru": "81.8",
        "infersent_bigru_last": "80.9",
        "infersent_bilstm_mean": "78.2",
        "infersent_bilstm_max": "84.5",
        "infersent_self_attentive": "82.5",
        "infersent_hconvnet": "83.4",
    }.items()
]
ZOO.insert(4, Row("differentiated", "inner_attention", "differentiate=true", "85.0"))

_SMALL = "units=64 epochs=3 batch_size=128"
_LIU = f"{_SMALL} per_feature=false attention_size=0"
_SGD = (
    "units=64 epochs=6 patience=6 batch_size=64 optimizer=sgd learning_rate=0.1 "
    "decay=0.99 shrink=5 weight_decay=0"
)
_BOWMAN = "novelty=false stem=false"
_NO_CROSSES = "cross_unigrams=false cross_bigrams=false"
ABLATIONS = {
    "Pooling and input strategies": [
        Row("mean pooling", "siamese_bilstm", _SMALL, "83.3"),
        Row("inner attention", "inner_attention", _LIU, "84.2"),
        Row("attention per feature", "inner_attention", _SMALL),
        Row("inverted premise", "inner_attention", f"{_LIU} invert_premise=true"),
        Row("doubled premise", "inner_attention", f"{_LIU} double=premise"),
        Row("doubled hypothesis", "inner_attention", f"{_LIU} double=hypothesis"),
        Row("differentiated inputs", "inner_attention", f"{_LIU} differentiate=true", "85.0"),
    ],
    "Kinds of feature": [
        Row("all four kinds", "feature_lr", _BOWMAN, "78.2"),
        Row("no similarity", "feature_lr", f"{_BOWMAN} similarity=false"),
        Row("no hypothesis patterns", "feature_lr", f"{_BOWMAN} hypothesis_patterns=false"),
        Row("no cross-unigrams", "feature_lr", f"{_BOWMAN} cross_unigrams=false"),
        Row("no cross-bigrams", "feature_lr", f"{_BOWMAN} cross_bigrams=false", "71.6"),
        Row(
            "similarity only",
            "feature_lr",
            f"{_BOWMAN} {_NO_CROSSES} hypothesis_patterns=false",
            "50.4",
        ),
    ],
    "Adam against SGD": [
        Row("Adam", "infersent_bilstm_max", "units=64 epochs=6"),
        Row("SGD", "infersent_bilstm_max", _SGD, "84.5"),
    ],
}


def main(_: Sequence[str]) -> None:
    ablated = [row for rows in ABLATIONS.values() for row in rows]
    if ONLY.value is not None:
        train([row for row in (*ZOO, *ablated) if row.name in ONLY.value])
        return
    if "accuracy" in PARTS.value:
        costs = train(ZOO)
        members = ",".join(str(folder(row.name)) for row in ZOO)
        command = ["vote", f"--models={members}", f"--dev={DEV.value}"]
        costs["vote"] = measure("vote", command, costs)
        write_section("accuracy", "\n\n".join([zoo_table(costs), vote_members()]))
    if "ablations" in PARTS.value:
        train(ablated)
        tables = (f"### {title}\n\n{ablation_table(rows)}" for title, rows in ABLATIONS.items())
        write_section("ablations", "\n\n".join(tables))


def train(rows: Sequence[Row]) -> dict[str, Cost]:
    costs = {}
    for row in rows:
        vectors = [] if row.model == "feature_lr" else [f"--vectors={VECTORS.value}"]
        data = f"--train={TRAIN.value}", f"--dev={DEV.value}"
        options = (f"--set={option}" for option in row.options.split())
        command = ["train", f"--model={row.model}", *data, *vectors, *options]
        costs[row.name] = measure(row.name, command, dict(registry.find(row.model).defaults))
    return costs


def folder(name: str) -> Path:
    return Path(WORK.value, name.replace(" ", "-"))


def measure(name: str, command: list[str], basis: Any) -> Cost:
    """Makes a run, unless it was made by this command on this basis, and returns what it cost."""

    def make() -> Cost:
        print(f"== {name}", flush=True)
        return cost_of([*RTEZOO, *command, f"--out={folder(name)}", "--overwrite"], quiet=False)

    return Cost(*cached(folder(name) / "cost.json", make, [command, basis]))


def load(name: str) -> Any:
    start_tensorflow()
    return rtezoo.load(folder(name))


def scores(row: Row, run: Any) -> list[str]:
    """Test is scored here alone, once every recipe is final."""
    test = run.evaluate(TEST.value)
    accuracies = run.metrics["dev"]["accuracy"], test["accuracy"]
    print(row.name, *accuracies, flush=True)
    return [
        *(f"{100 * accuracy:.1f}" for accuracy in accuracies),
        row.published,
        f"{test['calibration_error']:.3f}",
    ]


def zoo_table(costs: Mapping[str, Cost]) -> str:
    rows = []
    for row in [*ZOO, Row("vote", "vote")]:
        run, (taken, mb) = load(row.name), costs[row.name]
        share = f"{seconds_in_steps(run) / taken:.0%}" if "history" in run.metrics else "–"
        cells = *scores(row, run), minutes(taken), share, f"{mb / 1000:.1f}"
        rows.append([f"`{row.model} {row.options}`".replace(" `", "`"), *cells])
    header = ["Model", "Dev", "Test", "Published", "ECE", "Time", "In steps", "GB"]
    return markdown(header, rows, numbers=7)


def seconds_in_steps(run: Any) -> float:
    """Returns the time of a training's steps, and of scoring dev after each epoch.

    The first epoch also traces the graphs, so it counts as a median one of the others.
    """
    pairs, count = list(read_examples(DEV.value).pairs()), run.record["data"]["train"]["examples"]
    _, *epochs = (count / epoch["pairs_per_second"] for epoch in run.metrics["history"])
    run.predict(pairs[:1])
    scoring = seconds(lambda: run.predict(pairs))
    return sum(epochs) + statistics.median(epochs) + (len(epochs) + 1) * scoring


def vote_members() -> str:
    manifest = json.loads((folder("vote") / "rtezoo.json").read_bytes())
    members = zip(manifest["options"]["weights"], manifest["record"]["members"], strict=True)
    named = sorted(((weight, member["run"]) for weight, member in members), reverse=True)
    listed = ", ".join(f"`{name}` {weight:.2f}" for weight, name in named)
    return f"The soft vote was offered all {len(ZOO)} runs. Its weights, fitted on dev: {listed}."


def ablation_table(rows: Sequence[Row]) -> str:
    """Options that all rows share are named once, above the table."""
    shared = [o for o in rows[0].options.split() if all(o in row.options.split() for row in rows)]
    cells = []
    for row in rows:
        own = " ".join(option for option in row.options.split() if option not in shared)
        cells.append(
            [row.name, f"`{row.model} {own}`".replace(" `", "`"), *scores(row, load(row.name))[:3]]
        )
    table = markdown(["Run", "Model and options", "Dev", "Test", "Published"], cells, numbers=3)
    return f"All with `{' '.join(shared)}`.\n\n{table}"


if __name__ == "__main__":
    app.run(main)
