"""What a peer is given, and what it hands back."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

BATCH = 128
MARGIN = 0.15  # Of the rankers' hinge loss.


class Ids(NamedTuple):
    """A batch of ready word ids, each side padded on the right to its own longest sentence."""

    premise: np.ndarray
    premise_lengths: np.ndarray
    hypothesis: np.ndarray
    hypothesis_lengths: np.ndarray


class Case(NamedTuple):
    """One rtezoo model as plain data, and the work to time.

    Attributes:
        weights: By attribute path, such as "encoder.pool.w_y.kernel", in Keras's layouts.
        table: The frozen vector of every word id.
        batches: The pairs as they come. `by_length` holds the same pairs, sorted.
    """

    name: str
    options: Mapping[str, Any]
    weights: Mapping[str, np.ndarray]
    table: np.ndarray
    batches: Sequence[Ids]
    by_length: Sequence[Ids]
    targets: Sequence[np.ndarray]


class Peer(NamedTuple):
    """One way to run a case.

    Attributes:
        step: None for a library that only predicts.
        lanes: How many batches to run side by side, which only a job with many at hand can do.
    """

    logits: Callable[[Ids], np.ndarray]
    step: Callable[[Ids, np.ndarray], Any] | None
    lanes: int = 1


def seconds(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
