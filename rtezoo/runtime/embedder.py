"""A run as a scikit-learn transformer."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from rtezoo.data.inputs import holds_pairs, read_pairs
from rtezoo.runtime.run import Run, load


def pair_features(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Returns [|u−v|; u⊙v], SentEval's features of a pair."""
    return np.hstack([np.abs(u - v), u * v])


class Embedder(TransformerMixin, BaseEstimator):
    """Turns texts into features with a trained run, which `fit` never changes.

    One column of texts becomes their vectors. Two columns become [|u−v|; u⊙v] or, from a run that
    has no sentence vectors, its probabilities or its score. Columns with names are found by name.

    Args:
        run: A run, or its folder.
        columns: Unusual names, by role: `text`, or the two texts of a pair.
    """

    def __init__(
        self, run: Run | str | os.PathLike[str], columns: Mapping[str, str] | None = None
    ) -> None:
        self.run = run
        self.columns = columns
        self._loaded: dict[Any, Run] = {}
        self._takes_pairs: bool | None = None

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Opens the run, and notes whether `X` holds texts or pairs."""
        self._opened()
        if X is not None and not isinstance(X, Iterator):
            self._takes_pairs = self._holds_pairs(X)
        return self

    def transform(self, X: Any) -> np.ndarray:
        run, X = self._opened(), [*X] if isinstance(X, Iterator) else X
        self._takes_pairs = self._holds_pairs(X)
        if not self._takes_pairs:
            return run.embed(X, columns=self.columns)
        if "embed" not in run.predictor.methods:
            return np.column_stack([run.outputs(X, columns=self.columns)[run.task.output]])
        pairs = [*read_pairs(X, run.task.layout, run.columns(self.columns))]
        return pair_features(*(run.embed([pair[side] for pair in pairs]) for side in (0, 1)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names the features of the kind of input, texts or pairs, that was last seen."""
        if self._takes_pairs is None:
            raise NotFittedError("The features depend on the input. Call `fit` with it first.")
        run = self._opened()
        if self._takes_pairs and "embed" not in run.predictor.methods:
            is_one = run.outputs([])[run.task.output].ndim == 1
            names = [run.task.output] if is_one else [f"p_{label}" for label in run.labels]
        else:
            parts = ("difference", "product") if self._takes_pairs else ("embedding",)
            names = [f"{part}{n}" for part in parts for n in range(run.embed([]).shape[1])]
        return np.array(names, object)

    def _holds_pairs(self, X: Any) -> bool:
        if self.columns:
            return "text" not in self.columns
        run = self._opened()
        return holds_pairs(X, run.task.layout, run.columns(None))

    def _opened(self) -> Run:
        if isinstance(self.run, Run):
            return self.run
        if self.run not in self._loaded:
            self._loaded[self.run] = load(self.run)
        return self._loaded[self.run]

    def __sklearn_clone__(self) -> Self:
        """Clones share the run, so that cross-validation neither copies nor reloads it."""
        clone = type(self)(self.run, self.columns)
        clone._loaded = self._loaded
        return clone.set_output(**getattr(self, "_sklearn_output_config", {}))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string = False, True
        return tags
