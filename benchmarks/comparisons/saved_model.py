"""A SavedModel as a user without rtezoo calls it."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401

from benchmarks.harness.timing import seconds
from benchmarks.peers.case import Pairs

_BATCH = 512


class SavedModel:
    """Predicts in batches of 512, `parallel_batches` of them side by side.

    With `shares_cores`, each of those gets its own share of the cores, in place of TensorFlow's
    default threads. That is set once in a process.
    """

    def __init__(self, path: Path, parallel_batches: int = 2, shares_cores: bool = False) -> None:
        if shares_cores:
            cores = len(os.sched_getaffinity(0))
            tf.config.threading.set_intra_op_parallelism_threads(max(1, cores // parallel_batches))
        self.pool = ThreadPoolExecutor(parallel_batches)
        began = time.perf_counter()
        self.loaded = tf.saved_model.load(path)
        self.predict([("A dog runs.", "It moves.")])
        self._loading = time.perf_counter() - began

    def loading_seconds(self) -> float:
        """Returns the time to its first answer."""
        return self._loading

    def predict(self, pairs: Pairs) -> list[Any]:
        """Returns the labels or the scores."""
        if len(pairs) <= _BATCH:
            return self._call(pairs)
        batches = (pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH))
        return [answer for answers in self.pool.map(self._call, batches) for answer in answers]

    def time(self, calls: Sequence[Pairs]) -> float:
        return seconds(lambda: [*map(self.predict, calls)])

    def _call(self, batch: Pairs) -> list[Any]:
        first, second = map(tf.constant, zip(*batch, strict=True))
        call = self.loaded.signatures["serving_default"]
        if "rank" in self.loaded.signatures:
            return call(question=first, answer=second)["score"].numpy().tolist()
        return [*map(bytes.decode, call(premise=first, hypothesis=second)["label"].numpy())]
