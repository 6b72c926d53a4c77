"""rtezoo through Python, the command line and HTTP. The SavedModel's door is `peers.exported`."""

import csv
import http.client
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

import rtezoo
from benchmarks.peers.case import BATCH, MARGIN
from benchmarks.processes import RTEZOO, Cost, cost_of
from benchmarks.timing import Timer, seconds
from benchmarks.wide.workloads import Row
from rtezoo import registry
from rtezoo.cli.startup import start_tensorflow
from rtezoo.data.layouts import Pair

Calls = Sequence[Sequence[Pair]]


class Python:
    """A run in a process of its own, which starts TensorFlow while the run is being made."""

    def __init__(self) -> None:
        start_tensorflow()
        self.run: Any = None
        self.trainers: dict[str, Any] = {}
        self.trainings: dict[str, Callable[[], Any]] = {}

    def open(self, path: Path) -> float:
        """Returns the seconds to the first answer."""

        def load() -> None:
            self.run = rtezoo.load(path)
            self.run.predict([("A dog runs.", "It moves.")])

        return seconds(load)

    def time(self, calls: Calls) -> float:
        return seconds(lambda: [*map(self.run.predict, calls)])

    def predicting_flops(self, pairs: Sequence[Pair]) -> float:
        """Returns the arithmetic for a pair, in the first of the batches that `predict` makes."""
        from benchmarks.wide.arithmetic import count_flops
        from rtezoo.runtime.batching import batches

        model, batch = self.run.model, next(batches(pairs))
        inputs = dict(zip(model.fields, map(list, zip(*batch, strict=True)), strict=True))
        return count_flops(lambda: model(inputs)) / len(batch)

    def prepare_training(self, rows: list[Row], batch_size: int, precision: str) -> list[list[Row]]:
        """Takes a step with Adam, and returns the rows of each step of an epoch."""
        import tensorflow as tf

        from rtezoo.tasks import TASKS
        from rtezoo.training.loop.trainer import Tally, Trainer

        model = self.run.model
        task, is_ranker = TASKS[model.task], model.task == "ranking"
        ranking = {"negatives": 0, "margin": MARGIN} if is_ranker else {}
        options = model.Fitting(batch_size=batch_size, precision=precision, **ranking)
        examples = task.read(rows, "train")
        self.loss = task.make_loss(examples, options)
        batches = task.make_batches(examples, model, options)
        if trainer := self.trainers.get(precision):  # Its step is traced already.
            trainer.batches, trainer.tally = batches, Tally()
        else:
            trainer = self.trainers[precision] = Trainer(
                model, self.loss, batches, options, tf.distribute.get_strategy()
            )
            trainer.run_epoch()
        self.trainings[precision] = trainer.run_epoch

        units: dict[str, list[Row]] = {}
        for row in sorted(rows, key=lambda row: row[0]) if is_ranker else rows:
            units.setdefault(row[0], []).append(row)
        order = np.array([*units], object)[batches.order(0)]
        steps = np.split(order, range(batch_size, len(order), batch_size))
        return [[row for unit in step for row in units[unit]] for step in steps]

    def prepare_fitting(self, rows: list[Row]) -> None:
        self.trainings["float32"] = fitter(rows)

    def time_training(self, precision: str) -> float:
        return seconds(self.trainings[precision])

    def training_flops(self) -> float:
        """Returns the arithmetic for a pair, in the first step."""
        import tensorflow as tf

        from benchmarks.wide.arithmetic import count_flops

        model, trainer = self.run.model, self.trainers["float32"]
        parallel_batches = next(iter(trainer.batches.epoch(0, trainer.parallel_batches)))

        def step() -> None:
            with tf.GradientTape() as tape:
                losses = [self.loss(model, batch) for batch in parallel_batches]
            tape.gradient(losses, model.trainable_weights)

        return count_flops(step) / sum(len(batch.targets) for batch in parallel_batches)


def fitter(rows: list[Row]) -> Callable[[], Any]:
    """Returns a function that fits `feature_lr` to `rows`, at one value of C."""
    from rtezoo.data.examples import read_examples
    from rtezoo.models import Spec

    entry, train, dev = (
        registry.find("feature_lr"),
        read_examples(rows),
        read_examples(rows[:BATCH]),
    )
    given = entry.configure(overrides={"c": 0.3})[0], Spec(entry.name, train.labels), train, dev
    return lambda: entry.builder.fit_directly(*given, np.ones(len(train.labels)))


def command_line(run: Path, fields: Sequence[str], pairs: Sequence[Pair]) -> Cost:
    """A whole `rtezoo predict`: one pair as flags, and more from a CSV file to another."""
    if len(pairs) == 1:
        given = [f"--{field}={text}" for field, text in zip(fields, pairs[0], strict=True)]
    else:
        with (data := run.with_name("pairs.csv")).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([fields, *pairs])
        given = [f"--data={data}", f"--out={run.with_name('answers.csv')}"]
    return cost_of([*RTEZOO, "predict", f"--model={run}", *given])


def over_http(url: str, fields: Sequence[str], calls: Calls) -> Timer:
    """One client that keeps its connection, and writes and reads the JSON as it goes."""
    address = urlsplit(url)

    def send_all() -> None:
        connection = http.client.HTTPConnection(address.netloc)
        for pairs in calls:
            columns = dict(zip(fields, zip(*pairs, strict=True), strict=True))
            connection.request("POST", address.path, json.dumps({"inputs": columns}).encode())
            assert "outputs" in json.load(connection.getresponse())
        connection.close()

    return lambda: seconds(send_all)
