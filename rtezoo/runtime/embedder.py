"""A run as a scikit-learn transformer."""

import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from rtezoo.errors import ConfigError, DataError
from rtezoo.runtime.folder import locate
from rtezoo.runtime.run import Run, load


def pair_features(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Returns [|u−v|; u⊙v], SentEval's features of a pair."""
    return np.hstack([np.abs(u - v), u * v])


class Embedder(TransformerMixin, BaseEstimator):
    """Turns texts into features with a trained run, which `fit` never changes.

    One column of texts becomes their vectors. Two columns become [|u−v|; u⊙v] or, from a run that
    has no sentence vectors, its probabilities or its score.

    Args:
        run: A run, or its folder.
    """

    def __init__(self, run: Run | str | os.PathLike[str]) -> None:
        self.run = run
        self._loaded: dict[Any, Run] = {}
        self._truncate = False  # Set in a copy from a pickle, where a folder stands for the run.

    def fit(self, X: Any = None, y: Any = None) -> Self:
        self._opened()
        return self

    def transform(self, X: Any) -> np.ndarray:
        run = self._opened()
        texts = np.array(X if hasattr(X, "__len__") else list(X), object)
        columns = texts[None] if texts.ndim == 1 else texts.T
        if columns.ndim != 2 or len(columns) not in (1, 2):
            raise DataError(f"Expected one or two columns of texts, but got shape {texts.shape}.")
        if len(columns) == 1:
            return run.embed(columns[0])
        if "embed" not in run.predictor.methods:
            return np.column_stack([run.outputs(texts)[run.task.output]])
        return pair_features(*map(run.embed, columns))

    def _opened(self) -> Run:
        if isinstance(self.run, Run):
            return self.run
        if self.run not in self._loaded:
            self._loaded[self.run] = load(self.run, truncate=self._truncate)
        return self._loaded[self.run]

    def __sklearn_clone__(self) -> Self:
        """Clones share the run, so that cross-validation neither copies nor reloads it."""
        twin = type(self)(self.run)
        twin._loaded, twin._truncate = self._loaded, self._truncate
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string = False, True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A pickle, as `n_jobs` makes, names the run's folder."""
        path = self.run.path if isinstance(self.run, Run) else self.run
        if path is None:
            raise ConfigError("An unsaved run cannot be pickled. Train it with out=FOLDER.")
        truncate = (
            self.run.predictor.info.truncates if isinstance(self.run, Run) else self._truncate
        )
        return {"_truncate": truncate, "run": locate(path).resolve(), "_loaded": {}}
