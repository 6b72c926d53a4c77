"""Trains the zoo with the stock commands, and writes the accuracy tables of docs/results.md.

    python -m benchmarks.results --train=F --dev=F --test=F --vectors=F --work=runs/results

A run that is already finished under --work is kept, so the command can be interrupted.
"""

import functools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from absl import app, flags

from benchmarks.peers.case import seconds
from benchmarks.tables import hardware, markdown, write_section
from rtezoo.cli.common import start_tensorflow
from rtezoo.data.examples import read_examples

TRAIN = flags.DEFINE_string("train", None, "SNLI training pairs.", required=True)
DEV = flags.DEFINE_string("dev", None, "SNLI's dev set.", required=True)
TEST = flags.DEFINE_string("test", None, "SNLI's test set.", required=True)
VECTORS = flags.DEFINE_string("vectors", None, "300-d GloVe.", required=True)
WORK = flags.DEFINE_string("work", "runs/results", "Where the runs go.")
ONLY = flags.DEFINE_list(
    "only", None, "Train just these runs, and leave test and the tables alone."
)


class Row(NamedTuple):
    """One run: its folder's name, its model, its flags, and its paper's test accuracy."""

    name: str
    model: str
    flags: str = ""
    published: str = "–"


ZOO = [
    Row(model, model, published=published)
    for model, published in {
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
_SMALL = "--set=units=96 --epochs=4"
_SGD = (
    "--set=units=96 --epochs=10 --set=optimizer=sgd --set=learning_rate=0.1 --set=decay=0.99 "
    "--set=shrink=5 --set=anneal=false --set=batch_size=64"
)
_OFF = "--set=hypothesis_patterns=false --set=cross_unigrams=false --set=cross_bigrams=false"
ABLATIONS = {
    "Pooling and input strategies": [
        Row("mean pooling", "siamese_bilstm", _SMALL, "83.3"),
        Row("inner attention", "inner_attention", _SMALL, "84.2"),
        Row("inverted premise", "inner_attention", f"{_SMALL} --set=invert_premise=true"),
        Row("doubled premise", "inner_attention", f"{_SMALL} --set=double=premise"),
        Row("doubled hypothesis", "inner_attention", f"{_SMALL} --set=double=hypothesis"),
        Row(
            "differentiated inputs", "inner_attention", f"{_SMALL} --set=differentiate=true", "85.0"
        ),
    ],
    "Kinds of feature": [
        Row("no similarity", "feature_lr", "--set=similarity=false"),
        Row("no hypothesis patterns", "feature_lr", "--set=hypothesis_patterns=false"),
        Row("no cross-unigrams", "feature_lr", "--set=cross_unigrams=false"),
        Row("no cross-bigrams", "feature_lr", "--set=cross_bigrams=false", "71.6"),
        Row("the paper's features", "feature_lr", "--config=paper", "78.2"),
        Row("the paper's similarity only", "feature_lr", f"--config=paper {_OFF}", "50.4"),
    ],
    "Adam against SGD": [
        Row("Adam", "infersent_bilstm_max", _SMALL),
        Row("SGD", "infersent_bilstm_max", _SGD, "84.5"),
    ],
}


def main(_: Sequence[str]) -> None:
    everything = [*ZOO, *(row for rows in ABLATIONS.values() for row in rows)]
    for row in everything:
        if ONLY.value is None or row.name in ONLY.value:
            vectors = [] if row.model == "feature_lr" else [f"--vectors={VECTORS.value}"]
            data = f"--train={TRAIN.value}", f"--dev={DEV.value}"
            measure(row.name, "train", f"--model={row.model}", *data, *vectors, *row.flags.split())
    if ONLY.value is not None:
        return
    members = ",".join(str(folder(row.name)) for row in ZOO)
    measure("vote", "vote", f"--models={members}", f"--dev={DEV.value}")
    write_section("accuracy", "\n\n".join([zoo_table(), vote_members(), hardware()]))
    tables = (f"### {title}\n\n{ablation_table(rows)}" for title, rows in ABLATIONS.items())
    write_section("ablations", "\n\n".join(tables))


def folder(name: str) -> Path:
    return Path(WORK.value, name.replace(" ", "-").replace("'", ""))


def rtezoo(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "rtezoo", *arguments]


def measure(name: str, *command: str) -> None:
    """Makes a run, and notes the whole command's time and memory beside it."""
    out = folder(name)
    if (out / "cost.json").exists():
        return
    print(f"== {name}", flush=True)
    began = time.perf_counter()
    process = subprocess.Popen(rtezoo(*command, f"--out={out}", "--overwrite"))
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    (out / "cost.json").write_text(
        json.dumps({"seconds": time.perf_counter() - began, "bytes": peak})
    )


@functools.cache
def result_of(name: str) -> dict[str, Any]:
    """Scores a run on test, only once all runs are made, and times it on dev."""
    start_tensorflow()
    from rtezoo import load

    run, pairs = load(folder(name)), list(read_examples(DEV.value).pairs())
    test = run.evaluate(TEST.value)["accuracy"]
    rates = [epoch["pairs_per_second"] for epoch in run.metrics.get("history", [])]
    return {
        "dev": run.metrics["dev"]["accuracy"],
        "test": test,
        "training": f"{statistics.median(rates):,.0f}" if rates else "–",
        "predicting": f"{len(pairs) / seconds(lambda: run.predict_proba(pairs)):,.0f}",
        **json.loads((folder(name) / "cost.json").read_bytes()),
    }


def scores(row: Row) -> list[str]:
    result = result_of(row.name)
    minutes, rest = divmod(round(result["seconds"]), 60)
    accuracies = (f"{100 * result[split]:.1f}" for split in ("dev", "test"))
    return [*accuracies, row.published, f"{minutes}:{rest:02}"]


def zoo_table() -> str:
    rows = []
    for row in [*ZOO, Row("vote", "vote")]:
        result = result_of(row.name)
        costs = f"{result['bytes'] / 1e9:.1f}", result["training"], result["predicting"]
        rows.append([f"`{row.name}`", *scores(row), *costs])
    header = [
        "Model",
        "Dev",
        "Test",
        "Published",
        "Time",
        "GB",
        "Train, pairs/s",
        "Predict, pairs/s",
    ]
    return markdown(header, rows, numbers=7)


def vote_members() -> str:
    manifest = json.loads((folder("vote") / "rtezoo.json").read_bytes())
    members = zip(manifest["options"]["weights"], manifest["record"]["members"], strict=True)
    named = sorted(((weight, member["model"]) for weight, member in members), reverse=True)
    listed = ", ".join(f"`{name}` {weight:.2f}" for weight, name in named)
    return f"The soft vote was offered all {len(ZOO)} runs. Its weights, fitted on dev: {listed}."


def ablation_table(rows: Sequence[Row]) -> str:
    cells = ([row.name, f"`--model={row.model} {row.flags}`", *scores(row)] for row in rows)
    return markdown(["Run", "Flags", "Dev", "Test", "Published", "Time"], cells, numbers=4)


if __name__ == "__main__":
    app.run(main)
