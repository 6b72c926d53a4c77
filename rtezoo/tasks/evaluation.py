"""Scores a model's outputs on labelled examples."""

import abc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from rtezoo.data.examples import Examples
from rtezoo.data.layouts import Pair

Outputs = Mapping[str, np.ndarray]
"""What a model says, by the names that its task gives, with a row for each pair."""

Tokenize = Callable[[Sequence[str]], Iterable[list[str]]]

MISTAKES = 10


class Mistake(NamedTuple):
    """`confidence` is the wrong label's probability, or the wrong answer's lead in score."""

    texts: tuple[str, ...]
    predicted: str
    right: str
    confidence: float


class Evaluation(abc.ABC):
    """Examples made ready for scoring. Its methods take a model's outputs for `pairs()`."""

    options: ClassVar[tuple[str, ...]] = ()  # The keywords of `Run.evaluate` that it takes.
    training_options: ClassVar[tuple[str, ...]] = ()  # Those that a training has too.
    examples: Examples

    def pairs(self) -> Iterator[Pair]:
        return self.examples.pairs()

    @abc.abstractmethod
    def scores(self, outputs: Outputs) -> dict[str, Any]:
        """Returns all the metrics, as `Run.evaluate` describes them."""

    @abc.abstractmethod
    def per_example_scores(self, outputs: Outputs) -> np.ndarray:
        """Returns the task's main metric for each pair or question."""

    @abc.abstractmethod
    def baseline(self) -> tuple[str, np.ndarray]:
        """Returns the name of what a model has to beat, and its per-example scores."""

    @abc.abstractmethod
    def mistakes(self, outputs: Outputs) -> list[Mistake]:
        """Returns the `MISTAKES` most confident ones."""

    def for_each_epoch(self, training: Any) -> Self:
        """Returns the part that a training with these options selects on."""
        return self

    def calibrate(self, outputs: Outputs) -> tuple[float, Outputs]:
        """Returns the temperature that fits these examples, and the outputs at it."""
        return 1.0, outputs
