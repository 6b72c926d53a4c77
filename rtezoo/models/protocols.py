"""What only some models can do. A model has an ability by having its method."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
import tensorflow as tf

from rtezoo.evidence import Evidence
from rtezoo.models.base import PairModel, Spec
from rtezoo.ops.sequences import Pairs, Sequences


@runtime_checkable
class Embeds(Protocol):
    encodes_apart: bool  # False where an option makes a text's vector depend on the other text.

    def embed(self, texts: tf.Tensor) -> tf.Tensor:
        """Returns one vector per text, `(texts, width)`."""


@runtime_checkable
class Attends(Protocol):
    def attention_weights(self, batch: Any) -> Sequences:
        """Returns a weight for each token of each pair's second text."""


@runtime_checkable
class Explains(Protocol):
    def evidence(self, batch: Any, tokens: Sequence[list[str]], label: int) -> Evidence | None:
        """Shows how it read one preprocessed pair, given both texts' tokens and its own answer.

        With None, or without this method, the pair is explained by deleting each word in turn.
        """


@runtime_checkable
class HasPatterns(Protocol):
    def strongest_patterns(self, top: int) -> dict[str, list[tuple[str, float]]]:
        """Returns, for each label, the `top` patterns that most favour it, with their weights."""


@runtime_checkable
class HasMembers(Protocol):
    """A model made of others. It is built from its options and them, and has no weights itself."""

    members: list[PairModel]


@runtime_checkable
class Adapts(Protocol):
    def adapt(self, seconds: Sequences) -> None:
        """Takes word statistics from the ids of the training pairs' distinct second texts."""


class Labelled(Protocol):
    """Labelled pairs: `first` and `second` index `texts`, and `targets` index `labels`."""

    @property
    def texts(self) -> Sequence[str]: ...
    @property
    def first(self) -> np.ndarray: ...
    @property
    def second(self) -> np.ndarray: ...
    @property
    def labels(self) -> tuple[str, ...]: ...
    @property
    def targets(self) -> np.ndarray: ...
    @property
    def two_way(self) -> bool: ...

    def accepted(self) -> np.ndarray:
        """Marks each pair's right labels. A two-way pair may have two, and a target past them."""


@runtime_checkable
class FitsDirectly(Protocol):
    @classmethod
    def fit_directly(
        cls, options: Any, spec: Spec, train: Labelled, dev: Labelled, weights: np.ndarray
    ) -> PairModel:
        """Returns a model fitted without the gradient loop. `weights` has one for each label."""


@runtime_checkable
class ComparesVectors(Protocol):
    """A ranker whose score is the dot product of two vectors, so any question meets any answer."""

    def pair_vectors(self, batch: Pairs, training: bool = False) -> tuple[tf.Tensor, tf.Tensor]: ...
