"""All that a `Run` needs of a model: texts in, named NumPy arrays out."""

import pkgutil
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from rtezoo.costs import Costs
from rtezoo.evidence import Evidence


class ModelInfo(NamedTuple):
    """`truncates` tells whether the model cuts a text that is too long, or refuses it."""

    name: str
    task: str
    labels: tuple[str, ...]
    truncates: bool
    costs: Costs = Costs()


@runtime_checkable
class Predictor(Protocol):
    """Runs one batch at a time, from any number of threads.

    | Method | Columns | Outputs |
    | --- | --- | --- |
    | "predict" | 2 | Those that its task names |
    | "embed" | 1 | `embedding` |
    | "attend" | 2 | `weights` of all the second texts' tokens, and each text's `lengths` |
    """

    info: ModelInfo
    methods: Collection[str]  # Those that it has.

    def __call__(self, method: str, columns: Sequence[Sequence[str]]) -> dict[str, np.ndarray]: ...

    def tokenize(self, texts: Sequence[str]) -> Iterable[list[str]]:
        """Yields the words of each text, as the word tokenizer splits them."""

    def count_tokens(self, texts: Sequence[str]) -> np.ndarray:
        """Returns how many of its own tokens each text has."""

    def check_lengths(self, texts: Iterable[tuple[str, str]]) -> None:
        """Refuses the first text that is too long, given each with where it stands."""


class ModelPredictor(Predictor, Protocol):
    """A predictor that holds the Keras model itself, and so can look inside it and save it."""

    @property
    def model(self) -> Any: ...

    def evidence(
        self, first: str, second: str, tokens: Sequence[list[str]], label: int
    ) -> Evidence | None:
        """Returns what the model shows of how it read one pair, if it shows anything."""

    def patterns(self, top: int) -> dict[str, list[tuple[str, float]]]: ...

    def export(self, base: Path) -> Path:
        """Writes a SavedModel as the next numbered version under `base`."""

    def write(self, path: Path) -> dict[str, Any]:
        """Writes the model's files of a run folder. Returns its entries in the manifest."""


def keras_predictor() -> Any:
    """Returns the class that wraps or reads a Keras model. TensorFlow is imported only now."""
    return pkgutil.resolve_name("rtezoo.export.keras_predictor:KerasPredictor")
