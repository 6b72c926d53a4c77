"""Accuracy, and the scores of each label."""

from typing import Any

import numpy as np

from rtezoo.data.examples import Examples
from rtezoo.errors import ConfigError, suggest
from rtezoo.tasks.classification import calibration
from rtezoo.tasks.evaluation import MISTAKES, Evaluation, Mistake, Outputs, Tokenize
from rtezoo.text.labels import label_places


class ClassificationEvaluation(Evaluation):
    """A `label` with a wanted `precision` asks for the threshold that gives it."""

    options = ("label", "precision")

    def __init__(
        self,
        examples: Examples,
        tokenize: Tokenize,
        label: str | None = None,
        precision: float | None = None,
    ) -> None:
        self.examples, self.precision = examples, precision
        self.target = _target(examples.labels, label, precision)

    def scores(self, outputs: Outputs) -> dict[str, Any]:
        """`confusion[i][j]` counts pairs of label i predicted as j.

        The macro F1 is over the labels that are present or predicted.
        """
        from sklearn import metrics

        labels, gold = self.examples.labels, self.examples.targets
        probabilities, predicted = outputs["probabilities"], outputs["label_id"]
        confidence = probabilities[np.arange(len(gold)), predicted]
        table = metrics.precision_recall_fscore_support(
            gold, predicted, labels=np.arange(len(labels)), zero_division=0
        )
        precisions, recall, f1, support = (column.tolist() for column in table)
        confusion = np.zeros((len(labels), len(labels)), int)
        np.add.at(confusion, (gold, predicted), 1)
        scores = {
            "examples": len(gold),
            "skipped": self.examples.skipped,
            "accuracy": float(np.mean(gold == predicted)),
            "macro_f1": float(np.mean([f1[n] for n in np.union1d(gold, predicted)])),
            "calibration_error": calibration.calibration_error(confidence, gold == predicted),
            "classes": {
                name: {"precision": p, "recall": r, "f1": f, "examples": int(n)}
                for name, p, r, f, n in zip(labels, precisions, recall, f1, support, strict=True)
            },
            "confusion": confusion.tolist(),
        }
        if (target := self.target) is not None and (wanted := self.precision) is not None:
            found = calibration.threshold_for(wanted, probabilities[:, target], gold == target)
            scores["operating_point"] = {"label": labels[target], "wanted": wanted, **found}
        return scores

    def per_example_scores(self, outputs: Outputs) -> np.ndarray:
        return 1.0 * (outputs["label_id"] == self.examples.targets)

    def baseline(self) -> tuple[str, np.ndarray]:
        gold = self.examples.targets
        majority = np.bincount(gold).argmax()
        return f"always {self.examples.labels[majority]}", 1.0 * (gold == majority)

    def mistakes(self, outputs: Outputs) -> list[Mistake]:
        examples, predicted = self.examples, outputs["label_id"]
        confidence = outputs["probabilities"].max(axis=1)
        wrong = np.flatnonzero(predicted != examples.targets)
        return [
            Mistake(
                (examples.texts[examples.first[n]], examples.texts[examples.second[n]]),
                examples.labels[predicted[n]],
                examples.labels[examples.targets[n]],
                float(confidence[n]),
            )
            for n in wrong[np.argsort(-confidence[wrong], kind="stable")[:MISTAKES]]
        ]

    def calibrate(self, outputs: Outputs) -> tuple[float, Outputs]:
        t = calibration.fit_temperature(outputs["probabilities"], self.examples.targets)
        probabilities = calibration.at_temperature(outputs["probabilities"], t)
        return t, {**outputs, "probabilities": probabilities}


def _target(labels: tuple[str, ...], label: str | None, precision: float | None) -> int | None:
    """Returns the number of the label that a threshold is wanted for."""
    if label is None and precision is None:
        return None
    if label is None or precision is None or not 0 < precision <= 1:
        raise ConfigError("Give `label` with `precision`, a share above 0 and up to 1, as in 0.95.")
    (place,) = label_places([label], labels)
    if place is None:
        raise ConfigError(f"The run has no label {label!r}. {suggest(str(label), labels)}")
    return place
