"""rtezoo through Python, the command line and HTTP."""

import http.client
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

import rtezoo
from benchmarks.harness.processes import RTEZOO, Cost, cost_of
from benchmarks.harness.timing import Timer, seconds
from benchmarks.harness.workloads import Row, write_csv
from benchmarks.peers.case import BATCH, MARGIN, Pairs
from rtezoo import registry
from rtezoo.cli.startup import start_tensorflow

Calls = Sequence[Pairs]


class Python:
    """A run, to be timed in a process of its own."""

    def __init__(self, path: Path) -> None:
        start_tensorflow()
        self.run = rtezoo.load(path)
        self.run.predict([("A dog runs.", "It moves.")])

    def time(self, calls: Calls) -> float:
        return seconds(lambda: [*map(self.run.predict, calls)])

    def prepare_training(self, rows: list[Row], batch_size: int) -> list[list[Row]]:
        """Trains for an epoch with Adam, and returns the rows of each of its steps."""
        import tensorflow as tf

        from rtezoo.tasks.sampling import FIRST, SECOND, TARGET
        from rtezoo.training.loop.trainer import Trainer

        model, examples = self.run.model, self.run.task.read(rows, "train")
        ranking = {"negatives": 0, "margin": MARGIN} if model.task == "ranking" else {}
        options = model.Fitting(batch_size=batch_size, **ranking)
        self.trainer = Trainer(model, examples, options, tf.distribute.get_strategy())
        self.training: Callable[[], Any] = self.trainer.run_epoch
        self.training()

        batches, texts = self.trainer.batches, examples.texts
        drawn, sizes = batches.sampler.units(0)
        units = np.split(drawn[:, [FIRST, SECOND, TARGET]], sizes.cumsum()[:-1])
        steps = np.split(batches.order(0, drawn, sizes), range(batch_size, len(units), batch_size))
        return [
            [(texts[a], texts[b], str(target)) for n in step for a, b, target in units[n]]
            for step in steps
        ]

    def prepare_fitting(self, rows: list[Row]) -> None:
        self.training = fitter(rows)

    def time_training(self) -> float:
        return seconds(self.training)

    def flops(self, pairs: Pairs) -> dict[str, float]:
        """Returns a pair's FLOP in the first batch of each job, and the machine's peak FLOP/s."""
        import tensorflow as tf

        from benchmarks.harness.arithmetic import count_flops, peak_flops
        from rtezoo.runtime.batching import batches

        model, trainer, batch = self.run.model, self.trainer, next(batches(pairs))
        inputs = dict(zip(model.fields, map(list, zip(*batch, strict=True)), strict=True))
        parts = next(iter(trainer.batches.epoch(0, trainer.parallel_batches)))

        def step() -> None:
            with tf.GradientTape() as tape:
                losses = [trainer.objective(model, part) for part in parts]
            tape.gradient(losses, model.trainable_weights)

        return {
            "many": count_flops(lambda: model(inputs)) / len(batch),
            "train": count_flops(step) / sum(len(part.targets) for part in parts),
            "peak": peak_flops(),
        }


def fitter(rows: list[Row]) -> Callable[[], Any]:
    """Returns a function that fits `feature_lr` to `rows`, at one value of C."""
    from rtezoo.data.examples import read_examples
    from rtezoo.models import Spec

    entry = registry.find("feature_lr")
    train, dev = read_examples(rows), read_examples(rows[:BATCH])
    given = entry.configure(overrides={"c": 0.3})[0], Spec(entry.name, train.labels), train, dev
    return lambda: entry.builder.fit_directly(*given, np.ones(len(train.labels)))


def command_line(run: Path, fields: Sequence[str], pairs: Pairs) -> Cost:
    """A whole `rtezoo predict`: one pair as flags, and more from a CSV file to another."""
    if len(pairs) == 1:
        given = [f"--{field}={text}" for field, text in zip(fields, pairs[0], strict=True)]
    else:
        data = write_csv(run.with_name("pairs.csv"), pairs, fields)
        given = [f"--data={data}", f"--out={run.with_name('answers.csv')}", "--overwrite"]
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
