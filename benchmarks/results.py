"""Trains the zoo with the stock commands, and writes the accuracy tables of docs/results.md.

    python -m benchmarks.results --train=F --dev=F --test=F --vectors=F --work=runs/results

A run under --work is kept while its command and recipe are unchanged, so this can be interrupted.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from absl import app, flags

import rtezoo
from benchmarks.processes import RTEZOO, Cost, cost_of
from benchmarks.tables import markdown, minutes, write_section
from rtezoo import registry
from rtezoo.cli.startup import start_tensorflow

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
        train(ZOO)
        members = ",".join(str(folder(row.name)) for row in ZOO)
        command = ["vote", f"--models={members}", f"--dev={DEV.value}"]
        measure("vote", command, [noted(row.name)["cost"] for row in ZOO])
        write_section("accuracy", "\n\n".join([zoo_table(), vote_members()]))
    if "ablations" in PARTS.value:
        train(ablated)
        tables = (f"### {title}\n\n{ablation_table(rows)}" for title, rows in ABLATIONS.items())
        write_section("ablations", "\n\n".join(tables))


def train(rows: Sequence[Row]) -> None:
    for row in rows:
        vectors = [] if row.model == "feature_lr" else [f"--vectors={VECTORS.value}"]
        data = f"--train={TRAIN.value}", f"--dev={DEV.value}"
        options = (f"--set={option}" for option in row.options.split())
        command = ["train", f"--model={row.model}", *data, *vectors, *options]
        measure(row.name, command, dict(registry.find(row.model).defaults))


def folder(name: str) -> Path:
    return Path(WORK.value, name.replace(" ", "-"))


def noted(name: str) -> dict[str, Any]:
    path = folder(name) / "cost.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def measure(name: str, command: list[str], basis: Any) -> None:
    """Makes a run, unless it was made by this command on this basis, and notes what it cost."""
    out, inputs = folder(name), [command, basis]
    if noted(name).get("inputs") != inputs:
        print(f"== {name}", flush=True)
        cost = cost_of([*RTEZOO, *command, f"--out={out}", "--overwrite"], quiet=False)
        (out / "cost.json").write_text(json.dumps({"inputs": inputs, "cost": cost}))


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


def zoo_table() -> str:
    start_tensorflow()
    from benchmarks.wide.chores import share_in_steps

    rows = []
    for row in [*ZOO, Row("vote", "vote")]:
        run, cost = load(row.name), Cost(*noted(row.name)["cost"])
        share = f"{share_in_steps(run, DEV.value, cost):.0%}" if "history" in run.metrics else "–"
        costs = minutes(cost.seconds), share, f"{cost.peak_mb / 1000:.1f}"
        rows.append([f"`{row.model} {row.options}`".replace(" `", "`"), *scores(row, run), *costs])
    header = ["Model", "Dev", "Test", "Published", "ECE", "Time", "In steps", "GB"]
    return markdown(header, rows, numbers=7)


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
