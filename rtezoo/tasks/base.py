"""What a task is. It imports no TensorFlow, so that prediction and scoring need none."""

import abc
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

import rtezoo.data
from rtezoo.data.examples import Examples
from rtezoo.data.layouts import Layout
from rtezoo.data.tables import Row, Source
from rtezoo.errors import ConfigError
from rtezoo.tasks.display import Display, Record
from rtezoo.tasks.evaluation import Evaluation, Outputs, Tokenize
from rtezoo.tasks.sampling import Sampler

SAMPLE = Path(rtezoo.data.__file__).parent / "sample"


class Signature(NamedTuple):
    """A call that an export and the server offer, where the predictor has its `method`.

    Attributes:
        method: The predictor's method, or None for a call without inputs.
        inputs: The names of its columns of text.
        outputs: The method's outputs that it gives. "label" is the name of "label_id", and
            "labels" are all the model's.
        shares_first: Whether the first input is one text, which meets each of the second.
    """

    method: str | None
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    shares_first: bool = False


class Task(abc.ABC):
    """A kind of problem: its examples, output names, metrics and objective."""

    name: ClassVar[str]
    layout: ClassVar[Layout]  # The columns of its tables.
    sample: ClassVar[tuple[Path, Path | None]]  # The packaged train and dev files.
    output: ClassVar[str]  # The main one of its models' outputs, which a teacher hands on.
    signatures: ClassVar[Mapping[str, Signature]]
    fast_model: ClassVar[str]  # The best of its models that train in minutes on much data.
    metric: ClassVar[str]  # What training selects on.
    objective: ClassVar[str]  # Its `Objective`, as "module:Class".
    Evaluation: ClassVar[type[Evaluation]]
    display: ClassVar[Display]
    groups_by_first: ClassVar[bool] = False  # Whether pairs with one first text are compared.

    @abc.abstractmethod
    def read(self, source: Source, split: str, **reading: Any) -> Any:
        """Returns the examples of `source`, which serves as "train", "dev" or "test"."""

    @abc.abstractmethod
    def rows(
        self, source: Source, split: str = "test", labelled: bool = False, **reading: Any
    ) -> Iterator[Row]:
        """Yields the pairs of one source as they come. They need no labels.

        `split` chooses a folder's file, and `labelled` says that any labels will be used.
        """

    def with_implied_labels(self, rows: list[Row], columns: Mapping[str, str] | None) -> list[Row]:
        """Returns a teacher's rows with the labels that go without saying."""
        return rows

    def for_fine_tuning(self, train: Any, labels: tuple[str, ...]) -> Any:
        """Returns `train` as a model that starts with these labels learns from it."""
        return train

    def labels(self, train: Any) -> tuple[str, ...]:
        """Returns the labels of a model that learns from `train`."""
        return ()

    @abc.abstractmethod
    def for_scoring(self, examples: Any, labels: tuple[str, ...]) -> Any:
        """Returns `examples` as a model with these labels is scored on them."""

    @abc.abstractmethod
    def summary(self, examples: Any) -> str:
        """Describes what the examples hold, after their count."""

    def sampler(self, examples: Any, options: Any, tokenize: Tokenize) -> Sampler:
        return Sampler(examples)

    def for_direct_fit(
        self, train: Any, dev: Any, options: Any
    ) -> tuple[Examples, Examples, np.ndarray]:
        """Returns the examples and label weights that a model's `fit_directly` takes."""
        raise ConfigError(f"A model for {self.name} must be trained by gradients.")

    @abc.abstractmethod
    def predictions(self, outputs: Outputs, labels: Sequence[str]) -> list[Any]:
        """Returns what `Run.predict` does."""

    @abc.abstractmethod
    def records(self, outputs: Outputs, labels: Sequence[str]) -> list[Record]:
        """Returns each pair's outputs as plain values."""

    @abc.abstractmethod
    def explained(self, outputs: Outputs) -> tuple[str, int, np.ndarray]:
        """Returns the name, column and values of the output behind the first pair's prediction."""

    def signatures_for(self, methods: Collection[str]) -> dict[str, Signature]:
        """Returns those that a predictor with these methods can answer."""
        return {name: s for name, s in self.signatures.items() if s.method in (None, *methods)}

    def evaluation(
        self, examples: Any, labels: tuple[str, ...], tokenize: Tokenize, **options: Any
    ) -> Any:
        """Returns the `Evaluation` of a model with these labels. An option of None is unset."""
        options = {name: value for name, value in options.items() if value is not None}
        if others := options.keys() - self.Evaluation.options:
            raise ConfigError(f"`{min(others)}` does not apply to a model for {self.name}.")
        build: Any = self.Evaluation
        return build(self.for_scoring(examples, labels), tokenize, **options)
