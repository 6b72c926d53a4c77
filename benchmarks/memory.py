"""Measures the peak memory of prediction and of training on the costliest inputs, under a cap.

    python -m benchmarks.memory [--models=fast_align,vote]

Each model has a process of its own. Every input costs more than a batch may, and no word is
repeated within a batch, since a repeat is projected only once.
"""

import concurrent.futures
import itertools
import logging
import os
import signal
from typing import Any

import numpy as np
from absl import app, flags

import rtezoo
from benchmarks.harness.processes import Remote, resident_mb
from benchmarks.harness.tables import hardware, markdown, write_section
from rtezoo.cli.startup import start_tensorflow
from rtezoo.config import MAX_TOKENS
from rtezoo.costs import Cost
from rtezoo.runtime.batching import WORKING_BYTES
from rtezoo.runtime.explanations import MOST_TOKENS

FAMILIES = (
    *("fast_align", "match_lstm", "attention_lstm", "inner_attention", "infersent_bilstm_max"),
    *("infersent_hconvnet", "feature_lr", "iarnn_context", "fast_align_ranker", "vote"),
)

_VOTERS = "fast_align", "inner_attention", "feature_lr"
_WORDS = 40_000
_SHORT = 48  # Tokens in each text of the many short pairs.
_STEP_BYTES = 3.5e9  # More than a step may take.
_LONG_PAIRS = 3


class Subject:
    """A model in its own process. Its methods are the loads, which run one after another."""

    def __init__(self, name: str) -> None:
        start_tensorflow()
        names = _VOTERS if name == "vote" else [name]
        runs = [rtezoo.Run(rtezoo.build(each)) for each in names]
        self.name, self.run = name, rtezoo.vote(runs, verbose=False) if runs[1:] else runs[0]
        self.costs = self.run.predictor.info.costs
        self._words = itertools.cycle(f"w{number}" for number in range(_WORDS))

    def pid(self) -> int:
        return os.getpid()

    def predict_short(self) -> None:
        self.run.outputs(self._pairs(self.costs.predicting, 2 * WORKING_BYTES))

    def predict_long(self) -> int:
        """Returns the length of the longest texts that it takes on both sides."""
        length = _longest(self.costs.predicting, WORKING_BYTES)
        self.run.outputs([(self._text(length), self._text(length)) for _ in range(_LONG_PAIRS)])
        return length

    def embed_and_explain(self) -> None:
        if "embed" in self.run.predictor.methods:
            pairs = self._pairs(self.costs.predicting, 2 * WORKING_BYTES)
            self.run.embed([*itertools.chain.from_iterable(pairs)])
        self.run.explain(self._text(MOST_TOKENS), self._text(MOST_TOKENS))

    def train(self) -> int:
        """Takes one step on long and short pairs, and scores dev. A ranker gets one question.

        Returns the length of the longest texts that it takes on both sides.
        """
        fits_directly = self.name == "feature_lr"
        cost = self.costs.predicting if fits_directly else self.costs.training
        short = self._pairs(cost, _STEP_BYTES)
        dev = self._labelled(self._pairs(self.costs.predicting, WORKING_BYTES))
        options: Any = {} if fits_directly else {"epochs": 1, "batch_size": 10_000, "min_steps": 0}
        length = MAX_TOKENS
        while True:
            long = [(self._text(length), self._text(length)) for _ in range(2)]
            rows = self._labelled(short) + self._labelled(long)
            try:
                rtezoo.train(self.name, train=rows, dev=dev, verbose=False, **options)
            except rtezoo.DataError as error:
                fitting = str(error).partition(" tokens each at most")[0].split()[-1]
                length = int(fitting.replace(",", ""))
            else:
                return length

    def _text(self, tokens: int) -> str:
        return " ".join(itertools.islice(self._words, tokens))

    def _pairs(self, cost: Cost, size: float) -> list[tuple[str, str]]:
        """Returns enough short pairs to cost `size` bytes."""
        count = int(size / cost.of_pairs(np.full((1, 2), _SHORT))[0])
        return [(self._text(_SHORT), self._text(_SHORT)) for _ in range(count)]

    def _labelled(self, pairs: list[tuple[str, str]]) -> list[tuple[str, str, Any]]:
        if self.run.labels:
            return [(*pair, label) for pair, label in zip(pairs, itertools.cycle(self.run.labels))]
        return [(pairs[0][0], answer, n % 2) for n, (_, answer) in enumerate(pairs)]


def _longest(cost: Cost, most: float) -> int:
    lengths = np.arange(1, MAX_TOKENS + 1)
    return int((cost.of_pairs(np.column_stack([lengths, lengths])) <= most).sum())


def _capped(subject: Remote, pid: int, method: str) -> tuple[Any, float]:
    """Returns what a method does, and the gigabytes that its process reached meanwhile."""
    running = subject.start(method)
    while concurrent.futures.wait([running], 0.02).not_done:
        if resident_mb(pid) > flags.FLAGS.cap * 1000:
            os.kill(pid, signal.SIGKILL)
            raise MemoryError(f"{method} passed the cap of {flags.FLAGS.cap:g} GB.")
    result, peak = running.result(), subject.peak_mb() / 1000
    logging.info(f"{method}: {peak:.2f} GB, and {resident_mb(pid) / 1000:.2f} afterwards")
    return result, peak


def measure(name: str) -> list[str]:
    logging.info(name)
    with Remote("benchmarks.memory:Subject", name) as subject:
        pid = subject("pid")
        loads = "predict_short", "predict_long", "embed_and_explain"
        (_, length, _), peaks = zip(*(_capped(subject, pid, load) for load in loads), strict=True)
        row = [f"`{name}`", f"{max(peaks):.2f}", f"{length:,}"]
        if name == "vote":
            return [*row, "", ""]
        length, peak = _capped(subject, pid, "train")
        return [*row, f"{peak:.2f}", f"{length:,}"]


def main(_: Any) -> None:
    header = "Model", "Prediction, GB", "Longest pair", "Training, GB", "Longest pair in training"
    table = markdown(header, [*map(measure, flags.FLAGS.models)], numbers=4)
    if tuple(flags.FLAGS.models) == FAMILIES:
        write_section("memory", f"{table}\n\n{hardware()}")
    else:
        print(table)


if __name__ == "__main__":  # The children import this module again, and must not define its flags.
    flags.DEFINE_list("models", [*FAMILIES], "Registry names. Only all together write the docs.")
    flags.DEFINE_float("cap", 5.0, "Gigabytes at which a process is killed.")
    app.run(main)
