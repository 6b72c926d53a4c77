"""A SavedModel as a user without rtezoo calls it."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401

from benchmarks.peers.case import Pairs
from benchmarks.timing import seconds

_BATCH = 512


class Export:
    """Predicts in batches of 512, `threads` of them side by side, with TensorFlow's own threads."""

    def __init__(self, parallel_batches: int = 2) -> None:
        self.pool = ThreadPoolExecutor(parallel_batches)

    def open(self, path: Path) -> float:
        """Returns the seconds to the first answer."""

        def load() -> None:
            self.loaded = tf.saved_model.load(path)
            self.predict([("A dog runs.", "It moves.")])

        return seconds(load)

    def predict(self, pairs: Pairs) -> np.ndarray:
        """Returns the labels or the scores."""
        if len(pairs) <= _BATCH:
            return self._call(pairs)
        batches = (pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH))
        return np.concatenate([*self.pool.map(self._call, batches)])

    def time(self, calls: Sequence[Pairs]) -> float:
        return seconds(lambda: [*map(self.predict, calls)])

    def _call(self, batch: Pairs) -> np.ndarray:
        first, second = map(tf.constant, zip(*batch, strict=True))
        signatures = self.loaded.signatures
        if "rank" in signatures:
            return signatures["serving_default"](question=first, answer=second)["score"].numpy()
        return signatures["serving_default"](premise=first, hypothesis=second)["label"].numpy()


def predictor(path: Path, parallel_batches: int) -> Callable[[Pairs], list[str]]:
    """Returns a function from raw text to labels, which gives each of `threads` its own cores.

    TensorFlow's threads are set once, so a process takes one value of `parallel_batches`.
    """
    cores = len(os.sched_getaffinity(0))
    tf.config.threading.set_intra_op_parallelism_threads(max(1, cores // parallel_batches))
    export = Export(parallel_batches)
    export.open(path)
    return lambda pairs: [label.decode() for label in export.predict(pairs)]
