"""Accuracy, and the scores of each label."""

from typing import Any

import numpy as np

from rtezoo.data.examples import Examples
from rtezoo.errors import ConfigError, suggest
from rtezoo.tasks.classification import calibration
from rtezoo.tasks.evaluation import MISTAKES, Evaluation, Mistake, Outputs, Tokenize
from rtezoo.text.labels import ENTAILMENT, NOT_ENTAILMENT, label_keys, label_places


class ClassificationEvaluation(Evaluation):
    """A `label` with a wanted `precision` asks for the threshold that gives it.

    Pairs are scored on classes, which are the model's labels with two exceptions. Two spellings of
    one label are one class. And for a two-way pair all labels but entailment are one class, which
    is predicted unless P(entailment) > 0.5.
    """

    options = ("label", "precision")

    def __init__(
        self,
        examples: Examples,
        tokenize: Tokenize,
        label: str | None = None,
        precision: float | None = None,
    ) -> None:
        self.examples, self.precision = examples, precision
        keys = label_keys(examples.target_names)
        if examples.two_way:
            keys = [key if key == ENTAILMENT else NOT_ENTAILMENT for key in keys]
        self.keys = [*dict.fromkeys(keys)]
        self.classes = tuple(
            examples.target_names[keys.index(key)] if keys.count(key) == 1 else key
            for key in self.keys
        )
        self.class_of = np.array([*map(self.keys.index, keys)])
        self.gold = self.class_of[examples.targets]
        self.members = self.class_of[: len(examples.labels), None] == np.arange(len(self.keys))
        self.is_two_way = examples.two_way | (examples.targets == len(examples.labels))
        if self.is_two_way.any():
            self.members[:, self.keys.index(NOT_ENTAILMENT)] = ~self.members[:, self._entailment]
        self.target = self._target(label, precision)

    def scores(self, outputs: Outputs) -> dict[str, Any]:
        """`confusion[i][j]` counts pairs of label i predicted as j.

        The macro F1 is over the labels that are present or predicted.
        """
        from sklearn import metrics

        labels, gold = self.classes, self.gold
        probabilities, predicted = self._by_class(outputs)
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
        if self.examples.two_way:
            scores["two_way"] = True
        elif self.is_two_way.any():
            scores["two_way_examples"] = int(self.is_two_way.sum())
        if (target := self.target) is not None and (wanted := self.precision) is not None:
            accepted, members = self.examples.accepted(), self.members[:, target]
            is_label = accepted @ members
            known = ~(is_label & (accepted @ ~members))  # Two-way pairs may be either.
            found = calibration.threshold_for(wanted, probabilities[known, target], is_label[known])
            scores["operating_point"] = {"label": labels[target], "wanted": wanted, **found}
        return scores

    def per_example_scores(self, outputs: Outputs) -> np.ndarray:
        return 1.0 * (self._by_class(outputs)[1] == self.gold)

    def baseline(self) -> tuple[str, np.ndarray]:
        majority = np.bincount(self.gold).argmax()
        is_right = self.examples.accepted()[:, self.members[:, majority]].all(axis=1)
        return f"always {self.classes[majority]}", 1.0 * (is_right | (self.gold == majority))

    def mistakes(self, outputs: Outputs) -> list[Mistake]:
        examples, (probabilities, predicted) = self.examples, self._by_class(outputs)
        confidence = probabilities[np.arange(len(predicted)), predicted]
        wrong = np.flatnonzero(predicted != self.gold)
        return [
            Mistake(
                (examples.texts[examples.first[n]], examples.texts[examples.second[n]]),
                self.classes[predicted[n]],
                self.classes[self.gold[n]],
                float(confidence[n]),
            )
            for n in wrong[np.argsort(-confidence[wrong], kind="stable")[:MISTAKES]]
        ]

    def calibrate(self, outputs: Outputs) -> tuple[float, Outputs]:
        t = calibration.fit_temperature(outputs["probabilities"], self.examples.accepted())
        probabilities = calibration.at_temperature(outputs["probabilities"], t)
        return t, {**outputs, "probabilities": probabilities}

    @property
    def _entailment(self) -> int:
        return self.keys.index(ENTAILMENT)

    def _by_class(self, outputs: Outputs) -> tuple[np.ndarray, np.ndarray]:
        """Returns each class's probability, and the predicted class."""
        probabilities = outputs["probabilities"] @ self.members.astype(np.float32)
        predicted = self.class_of[outputs["label_id"]]
        if len(self.examples.labels) > 2 and self.is_two_way.any():
            is_entailed = probabilities[self.is_two_way, self._entailment] > 0.5
            rest = self.keys.index(NOT_ENTAILMENT)
            predicted[self.is_two_way] = np.where(is_entailed, self._entailment, rest)
        return probabilities, predicted

    def _target(self, label: str | None, precision: float | None) -> int | None:
        """Returns the number of the class that a threshold is wanted for."""
        if label is None and precision is None:
            return None
        if label is None or precision is None or not 0 < precision <= 1:
            raise ConfigError(
                "Give `label` with `precision`, a share above 0 and up to 1, as in 0.95."
            )
        (place,) = label_places([label], self.classes)
        if place is None:
            lacks = "Two-way pairs have" if self.examples.two_way else "The run has"
            raise ConfigError(f"{lacks} no label {label!r}. {suggest(str(label), self.classes)}")
        return place
