"""Entailment: one label for each pair of premise and hypothesis."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from rtezoo.config import Descent, Fitting
from rtezoo.data.examples import Examples
from rtezoo.models.base import PairModel

METRIC = "accuracy"  # What training selects on.


def label_weights(examples: Examples, options: Fitting) -> np.ndarray:
    """Returns each label's weight in the loss. The mean over the examples is 1."""
    counts = np.bincount(examples.targets, minlength=len(examples.labels))
    balanced = len(examples) / (len(counts) * counts)
    return balanced if options.class_weights == "balanced" else np.ones(len(counts))


def make_loss(examples: Examples, options: Descent) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
    """Returns a function from logits and targets to each pair's cross-entropy."""
    weights = label_weights(examples, options).astype(np.float32)
    count, smoothing = len(weights), options.label_smoothing

    def loss(logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        wanted = tf.one_hot(targets, count) * (1 - smoothing) + smoothing / count
        return tf.nn.softmax_cross_entropy_with_logits(wanted, logits) * tf.gather(weights, targets)

    return loss


def score(examples: Examples, predicted: np.ndarray) -> dict[str, Any]:
    """Returns the metrics of the `predicted` label numbers.

    `confusion[i][j]` counts pairs of label i predicted as j. The macro F1 is over the labels that
    are present or predicted.
    """
    from sklearn import metrics

    labels, gold = examples.labels, examples.targets
    numbers = np.arange(len(labels))
    table = metrics.precision_recall_fscore_support(
        gold, predicted, labels=numbers, zero_division=0
    )
    precision, recall, f1, support = (column.tolist() for column in table)
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (gold, predicted), 1)
    return {
        "examples": len(examples),
        "skipped": examples.skipped,
        "accuracy": float(np.mean(gold == predicted)),
        "macro_f1": float(np.mean([f1[n] for n in np.union1d(gold, predicted)])),
        "classes": {
            label: {"precision": p, "recall": r, "f1": f, "examples": int(n)}
            for label, p, r, f, n in zip(labels, precision, recall, f1, support, strict=True)
        },
        "confusion": confusion.tolist(),
    }


def signatures(model: PairModel) -> dict[str, Any]:
    """Returns the functions of a SavedModel, by signature name."""

    def texts(name: str) -> tf.TensorSpec:
        return tf.TensorSpec([None], tf.string, name)

    @tf.function(input_signature=[texts(field) for field in model.fields], autograph=False)
    def classify(premise: tf.Tensor, hypothesis: tf.Tensor) -> dict[str, tf.Tensor]:
        probabilities, label = model.decide({"premise": premise, "hypothesis": hypothesis})
        return {"probabilities": probabilities, "label": tf.gather(model.labels, label)}

    @tf.function(input_signature=[], autograph=False)
    def labels() -> dict[str, tf.Tensor]:
        return {"labels": tf.constant(model.labels)}

    @tf.function(input_signature=[texts("text")], autograph=False)
    def embed(text: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"embedding": model.embed(text)}

    encoder = {} if model.why_no_embeddings() else {"embed": embed}
    return {"serving_default": classify, "labels": labels, **encoder}
