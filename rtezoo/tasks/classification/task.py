"""The examples and outputs of a classifier."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from rtezoo.config import ClassWeighting
from rtezoo.data.examples import Examples, read_examples
from rtezoo.data.layouts import PAIRS
from rtezoo.data.tables import Source
from rtezoo.errors import DataError
from rtezoo.formats.writers import rounded
from rtezoo.tasks.base import SAMPLE, Signature, Task
from rtezoo.tasks.classification.display import ClassificationDisplay
from rtezoo.tasks.classification.metrics import ClassificationEvaluation
from rtezoo.tasks.display import Record
from rtezoo.tasks.evaluation import Outputs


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
    metric = "accuracy"
    objective = "rtezoo.tasks.classification.objective:CrossEntropy"
    Evaluation = ClassificationEvaluation
    display = ClassificationDisplay()

    def read(self, source: Source, split: str, **reading: Any) -> Examples:
        examples = read_examples(source, taught=split != "test", **reading)
        return examples if split == "train" else examples.without_teacher()

    def labels(self, train: Examples) -> tuple[str, ...]:
        if len(train.labels) < 2:
            raise DataError(
                f"{train.source}: every pair is {train.labels[0]!r}. Give two labels or more."
            )
        return train.labels

    def for_scoring(self, examples: Examples, labels: tuple[str, ...]) -> Examples:
        return examples.with_labels(labels)

    def summary(self, examples: Examples) -> str:
        shares = _counts(examples) / len(examples)
        return ", ".join(f"{n} {s:.0%}" for n, s in zip(examples.labels, shares, strict=True))

    def for_direct_fit(
        self, train: Examples, dev: Examples, options: ClassWeighting
    ) -> tuple[Examples, Examples, np.ndarray]:
        """Such a model learns from labels alone, and knows only those that some pair has."""
        if train.teacher is not None:
            train = replace(train, targets=train.best_targets(), teacher=None)
            train = train.with_labels(train.labels[n] for n in np.unique(train.targets))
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
    """Returns each label's weight in the loss. The mean over the examples is 1."""
    counts = _counts(examples).clip(1)
    balanced = len(examples) / (len(counts) * counts)
    return balanced if options.class_weights == "balanced" else np.ones(len(counts))


def _counts(examples: Examples) -> np.ndarray:
    return np.bincount(examples.best_targets(), minlength=len(examples.labels))
