"""What a peer is given, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

BATCH = 128
MARGIN = 0.15  # Of the rankers' hinge loss.
Pairs = Sequence[tuple[str, str]]


class Ids(NamedTuple):
    """A batch of ready word ids, each side padded on the right to its own longest sentence.

    For a ranker, `premise` holds the questions, and `hypothesis` equally many answers for each.
    """

    premise: np.ndarray
    premise_lengths: np.ndarray
    hypothesis: np.ndarray
    hypothesis_lengths: np.ndarray


class Job(NamedTuple):
    """Batches to predict or, with `targets`, to train on. With `at_once`, all are at hand."""

    batches: Sequence[Any]
    targets: Sequence[np.ndarray] | None = None
    at_once: bool = False


class Case(NamedTuple):
    """One rtezoo model as plain data.

    Attributes:
        weights: By attribute path, such as "encoder.pool.w_y.kernel", in Keras's layouts.
        table: The frozen vector of every word id.
        example: Batches to trace a graph with, and on which a peer's outputs are checked.
    """

    name: str
    options: Mapping[str, Any]
    weights: Mapping[str, np.ndarray]
    table: np.ndarray
    example: Job


class Peer(NamedTuple):
    """One way to run a case.

    Attributes:
        step: None for a library that only predicts.
        parallel_batches: How many to run side by side, which only a job with many at hand can do.
    """

    logits: Callable[[Any], np.ndarray]
    step: Callable[[Any, np.ndarray], Any] | None
    parallel_batches: int = 1


def library(peer: str) -> str:
    """A peer is called by its library and, after a comma, the way in which it is used."""
    return peer.partition(",")[0]
