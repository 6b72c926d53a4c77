"""A trained model, ready to predict, evaluate and export."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from rtezoo import threads
from rtezoo.data.columns import Columns
from rtezoo.data.examples import Examples, read_examples
from rtezoo.data.tables import Source, read_rows
from rtezoo.errors import DataError
from rtezoo.models.base import PairModel
from rtezoo.runs import folder
from rtezoo.runs.batching import apply_in_batches
from rtezoo.runs.export import export
from rtezoo.tasks import entailment

Pair = tuple[str, str]


class Run:
    """A trained model.

    Attributes:
        model: The `keras.Model`.
        record: How it was trained: its training options and its data's fingerprints.
        metrics: Its scores on dev and test, and the history of its training.
        path: Its folder, or None if it was not saved.
    """

    def __init__(
        self,
        model: PairModel,
        record: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
        path: Path | None = None,
    ) -> None:
        self.model, self.path = model, path
        self.record, self.metrics = dict(record or {}), dict(metrics or {})
        texts = tf.TensorSpec([None], tf.string)
        self._decide = _traced(
            lambda *columns: model.decide(dict(zip(model.fields, columns, strict=True))),
            texts,
            texts,
        )
        self._embed = _traced(lambda column: [model.embed(column)], texts)

    def __repr__(self) -> str:
        return f"<Run {self.model.name} labels={self.labels} path={self.path}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.model.labels

    def predict_proba(self, pairs: Iterable[Pair]) -> np.ndarray:
        """Returns each label's probability for each pair, `(pairs, len(labels))`."""
        return self.decide(pairs)[0]

    def predict(self, pairs: Iterable[Pair]) -> list[str]:
        """Returns the label of each pair."""
        return [self.labels[number] for number in self.decide(pairs)[1].tolist()]

    def decide(self, pairs: Iterable[Pair]) -> tuple[np.ndarray, np.ndarray]:
        """Returns the probabilities and each pair's label number, from one pass."""
        probabilities, numbers = apply_in_batches(self._decide, map(_as_pair, _rows(pairs)), 2)
        return probabilities, numbers

    def embed(self, sentences: Iterable[str]) -> np.ndarray:
        """Returns one vector per sentence, if the model encodes each sentence by itself."""
        if isinstance(sentences, str):
            raise DataError("Expected a list of sentences, but got one. Put it in a list.")
        return apply_in_batches(self._embed, ((sentence,) for sentence in sentences), 1)[0]

    def evaluate(
        self,
        data: Source | Examples,
        *,
        columns: Mapping[str, str] | None = None,
        label_map: Mapping[Any, Any] | None = None,
    ) -> dict[str, Any]:
        """Scores labelled pairs: a file, a list of files, a data frame or rows.

        Returns:
            `examples`, `skipped`, `accuracy`, `macro_f1`, `classes` (precision, recall and F1 by
            label) and `confusion` (true labels down, predicted ones across).
        """
        if not isinstance(data, Examples):
            data = read_examples(data, columns=columns, label_map=label_map)
        examples = data.with_labels(self.labels)
        return entailment.score(examples, self.decide(examples.pairs())[1])

    def patterns(self, top: int = 10) -> dict[str, list[tuple[str, float]]]:
        """Returns each label's strongest patterns in a `feature_lr` run, with their weights."""
        return self.model.strongest_patterns(top)

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Writes a SavedModel as the next numbered version under `path`; returns its folder."""
        return export(self.model, Path(path).expanduser())

    def save(self, destination: folder.Destination) -> None:
        """Writes the run folder, with its SavedModel."""
        self.path = destination.publish(self.model, self.record, self.metrics)


def load(path: str | os.PathLike[str]) -> Run:
    """Opens the run folder that `train` or `vote` wrote."""
    threads.share_cores()
    path = Path(path).expanduser()
    return Run(*folder.read(path), path)


def _traced(function: Callable[..., Any], *signature: tf.TensorSpec) -> Any:
    return tf.function(function, input_signature=signature, autograph=False)


def _rows(pairs: Any) -> Iterable[Any]:
    """A frame's columns are found by name or, if it has just two with other names, by place."""
    if not hasattr(pairs, "itertuples"):
        return pairs
    if len(pairs.columns) == 2 and not Columns().is_header([*map(str, pairs.columns)]):
        return pairs.itertuples(index=False)
    return ((row.first, row.second) for row in read_rows(pairs, labelled=False))


def _as_pair(row: Any) -> Pair:
    if isinstance(row, tuple | list | np.ndarray) and len(row) == 2:
        return row[0], row[1]
    raise DataError(f"Expected a list of (premise, hypothesis) pairs, but it holds {row!r:.80}.")
