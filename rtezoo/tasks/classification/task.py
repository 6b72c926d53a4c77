"""The examples and outputs of a classifier."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from rtezoo.config import ClassWeighting
from rtezoo.data.examples import Examples, read_examples
from rtezoo.data.layouts import PAIRS
from rtezoo.data.tables import Row, Source
from rtezoo.data.triplets import read_pair_rows
from rtezoo.errors import DataError
from rtezoo.formats.writers import rounded
from rtezoo.tasks.base import SAMPLE, Signature, Task
from rtezoo.tasks.classification.display import ClassificationDisplay
from rtezoo.tasks.classification.metrics import ClassificationEvaluation
from rtezoo.tasks.display import Record
from rtezoo.tasks.evaluation import Outputs
from rtezoo.text.labels import ENTAILMENT, is_three_way, label_keys


class Classification(Task):
    """Its models give `probabilities`, `(pairs, labels)`, and `label_id`, `(pairs,)`."""

    name = "entailment"
    layout = PAIRS
    sample = SAMPLE / "train.csv", SAMPLE / "dev.csv"
    output = "probabilities"
    signatures: ClassVar = {
        "serving_default": Signature("predict", PAIRS.texts, ("label", "probabilities")),
        "labels": Signature(None, (), ("labels",)),
        "embed": Signature("embed", ("text",), ("embedding",)),
    }
    fast_model = "fast_align"
    metric = "accuracy"
    objective = "rtezoo.tasks.classification.objective:CrossEntropy"
    Evaluation = ClassificationEvaluation
    display = ClassificationDisplay()

    def read(self, source: Source, split: str, **reading: Any) -> Examples:
        examples = read_examples(source, split=split, soft_labels=split != "test", **reading)
        return examples if split == "train" else examples.without_teacher()

    def rows(
        self, source: Source, split: str = "test", labelled: bool = False, **reading: Any
    ) -> Iterator[Row]:
        layout = PAIRS._replace(needs_label=False)
        return read_pair_rows(source, labelled=labelled, layout=layout, **reading)

    def for_fine_tuning(self, train: Examples, labels: tuple[str, ...]) -> Examples:
        """Two-way pairs leave a three-way model its three labels."""
        keeps_labels = train.two_way and train.teacher is None and is_three_way(labels)
        return train.with_labels(labels) if keeps_labels else train

    def labels(self, train: Examples) -> tuple[str, ...]:
        if len(train.labels) < 2:
            raise DataError(
                f"{train.source}: every pair is {train.labels[0]!r}. Give two labels or more."
            )
        return train.labels

    def for_scoring(self, examples: Examples, labels: tuple[str, ...]) -> Examples:
        return examples.with_labels(labels)

    def summary(self, examples: Examples) -> str:
        shares = zip(examples.target_names, _counts(examples) / len(examples), strict=True)
        return ", ".join(f"{n} {s:.0%}" for n, s in shares if s or not examples.two_way)

    def for_direct_fit(
        self, train: Examples, dev: Examples, options: ClassWeighting
    ) -> tuple[Examples, Examples, np.ndarray]:
        """Such a model learns from labels alone, and knows only those that some pair has."""
        if train.teacher is not None:
            train = replace(train, targets=train.best_targets(), teacher=None)
            train = train.with_labels(compress(train.labels, train.accepted().sum(axis=0)))
            dev = dev.with_labels(self.labels(train))
        return train, dev, label_weights(train, options)

    def predictions(self, outputs: Outputs, labels: Sequence[str]) -> list[str]:
        return [labels[number] for number in outputs["label_id"].tolist()]

    def records(self, outputs: Outputs, labels: Sequence[str]) -> list[Record]:
        rows = self.predictions(outputs, labels), rounded(outputs["probabilities"])
        return [
            {"label": label, "probabilities": dict(zip(labels, shares, strict=True))}
            for label, shares in zip(*rows, strict=True)
        ]

    def explained(self, outputs: Outputs) -> tuple[str, int, np.ndarray]:
        return "probability", int(outputs["label_id"][0]), outputs["probabilities"]


def label_weights(examples: Examples, options: ClassWeighting) -> np.ndarray:
    """Returns each target's weight in the loss. The mean over the examples is 1.

    Two-way data balances entailment against the rest. Among three-way pairs, a two-way one counts
    half as neutral and half as contradiction.
    """
    counts, classes = _counts(examples), examples.label_sets()
    if options.class_weights != "balanced":
        return np.ones(len(counts))
    if examples.two_way:
        is_entailment = np.array(label_keys(examples.target_names)) == ENTAILMENT
        classes = np.stack([is_entailment, ~is_entailment], axis=1)
    shares = classes / classes.sum(axis=1, keepdims=True)
    return shares @ (len(examples) / (shares.shape[1] * (counts @ shares).clip(1)))


def _counts(examples: Examples) -> np.ndarray:
    return np.bincount(examples.best_targets(), minlength=len(examples.target_names))
