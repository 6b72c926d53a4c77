"""Runs one library in a process of its own, so that each keeps its own threads and allocator."""

import importlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks.peers.case import Case, Peer, seconds

LIBRARIES = {
    "entailment": ("in_keras", "in_torch", "in_onnx"),
    "ranking": ("rankers_in_keras", "rankers_in_torch"),
}

_state: dict[str, Any] = {}


class Worker:
    """The parent's handle on one library."""

    def __init__(self, library: str) -> None:
        self.library = library
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def load(self, case: Case) -> dict[str, np.ndarray]:
        """Builds the library's peers for `case`, and returns each one's logits for every pair."""
        return self._pool.submit(_load, self.library, case).result()

    def time(self, peer: str, job: str) -> float | None:
        """Returns the seconds of one pass over the pairs, or None if the peer cannot do `job`."""
        return self._pool.submit(_time, peer, job).result()

    def matmul_peak(self) -> float:
        """Returns TensorFlow's best FLOP/s on one large float32 product."""
        return self._pool.submit(_matmul_peak).result()


def _load(library: str, case: Case) -> dict[str, np.ndarray]:
    peers = importlib.import_module(f"benchmarks.peers.{library}").peers(case)
    _state.update(case=case, peers=peers)
    return {name: np.concatenate([*map(peer.logits, case.batches)]) for name, peer in peers.items()}


def _time(name: str, job: str) -> float | None:
    case: Case = _state["case"]
    peer: Peer = _state["peers"][name]
    if peer.lanes > 1:
        with ThreadPoolExecutor(peer.lanes) as pool:
            return (
                seconds(lambda: [*pool.map(peer.logits, case.by_length)]) if job == "bulk" else None
            )
    if job != "train":
        batches = case.by_length if job == "bulk" else case.batches
        return seconds(lambda: [*map(peer.logits, batches)])
    step = peer.step
    return seconds(lambda: [*map(step, case.batches, case.targets)]) if step else None


def _matmul_peak() -> float:
    import tensorflow as tf

    square = tf.random.normal([2048, 2048])
    return 2 * 2048**3 / min(seconds(lambda: square @ square) for _ in range(10))
