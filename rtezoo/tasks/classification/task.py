"""Entailment: one label for each pair of premise and hypothesis."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from rtezoo.config import ClassifierTraining, ClassWeighting
from rtezoo.data.examples import Examples, read_examples
from rtezoo.data.layouts import PAIRS
from rtezoo.data.tables import Source
from rtezoo.errors import ConfigError, DataError, suggest
from rtezoo.models.base import PairModel
from rtezoo.models.words import WordModel
from rtezoo.ops.paths import current_path
from rtezoo.tasks.classification import calibration
from rtezoo.tasks.distilling import mix
from rtezoo.tasks.verdicts import MISTAKES, Mistake, Verdict
from rtezoo.text.labels import label_places
from rtezoo.text.tokenizer import text_spec
from rtezoo.training.loop.batches import Batch, Batches

if TYPE_CHECKING:
    from rtezoo.tasks import Decide, Loss

METRIC, LAYOUT = "accuracy", PAIRS


def read(source: Source, split: str, **reading: Any) -> Examples:
    examples = read_examples(source, taught=split != "test", **reading)
    return examples if split == "train" else examples.without_teacher()


def labels(train: Examples) -> tuple[str, ...]:
    check_labels(train)
    return train.labels


def check_labels(train: Examples) -> None:
    if len(train.labels) < 2:
        raise DataError(
            f"{train.source}: every pair is {train.labels[0]!r}. Give two labels or more."
        )


def for_scoring(examples: Examples, labels: tuple[str, ...]) -> Examples:
    return examples.with_labels(labels)


def summary(examples: Examples) -> str:
    shares = np.bincount(examples.best_targets(), minlength=len(examples.labels)) / len(examples)
    return ", ".join(f"{n} {s:.0%}" for n, s in zip(examples.labels, shares, strict=True))


def make_batches(examples: Examples, model: WordModel, options: ClassifierTraining) -> Batches:
    return Batches(
        examples,
        model.word_ids,
        batch_size=options.batch_size,
        min_steps=options.min_steps,
        seed=options.seed,
        bucket=current_path() == "keras",
    )


def label_weights(examples: Examples, options: ClassWeighting) -> np.ndarray:
    """Returns each label's weight in the loss. The mean over the examples is 1."""
    counts = np.bincount(examples.best_targets(), minlength=len(examples.labels)).clip(1)
    balanced = len(examples) / (len(counts) * counts)
    return balanced if options.class_weights == "balanced" else np.ones(len(counts))


def make_loss(examples: Examples, options: ClassifierTraining) -> "Loss":
    """A pair's loss is its cross-entropy, times its label's weight.

    With a teacher's p it is (1 − w) of that, and w T² of the cross-entropy of softmax(logits / T)
    against p^(1/T), normalised. A pair with only one of the two learns wholly from it.
    """
    weights = label_weights(examples, options).astype(np.float32)
    count, smoothing = len(weights), options.label_smoothing

    def loss(model: WordModel, batch: Batch) -> tf.Tensor:
        logits = tf.cast(model.member_logits(batch.pairs, training=True), tf.float32)
        targets = batch.targets
        wanted = tf.one_hot(targets, count) * (1 - smoothing) + smoothing / count
        losses = _cross_entropy(wanted, logits)
        if examples.teacher is not None:
            t, is_taught = options.teacher_temperature, ~tf.math.is_nan(batch.teacher[:, 0])
            soft = tf.nn.softmax(tf.math.log(tf.where(is_taught[:, None], batch.teacher, 1)) / t)
            taught = t**2 * _cross_entropy(soft, logits / t)
            losses = mix(losses, targets >= 0, taught, is_taught, options.teacher_weight)
            targets = tf.where(targets >= 0, targets, tf.argmax(soft, 1, tf.int32))
        return losses * tf.gather(weights, targets)

    return loss


def watch(
    model: PairModel, decide: "Decide", dev: Examples, options: ClassifierTraining
) -> dict[str, float]:
    return {"dev": float(np.mean(decide(dev.pairs())[1] == dev.targets))}


def calibrate(model: PairModel, decide: "Decide", dev: Examples) -> "Decide":
    probabilities, predicted = decide(dev.pairs())
    temperature = calibration.fit_temperature(probabilities, dev.targets)
    model.spec = dataclasses.replace(model.spec, temperature=temperature)
    return lambda _: (calibration.at_temperature(probabilities, temperature), predicted)


def score(
    decide: "Decide",
    examples: Examples,
    *,
    questions: str,
    label: str | None = None,
    precision: float | None = None,
) -> dict[str, Any]:
    """Returns accuracy, and the scores of each label.

    `confusion[i][j]` counts pairs of label i predicted as j. The macro F1 is over the labels that
    are present or predicted.
    """
    from sklearn import metrics

    if questions != "answerable":
        raise ConfigError("--questions is for rankers, and this is an entailment model.")
    labels, gold = examples.labels, examples.targets
    target = _target(labels, label, precision)
    probabilities, predicted = decide(examples.pairs())
    confidence = probabilities[np.arange(len(gold)), predicted]
    numbers = np.arange(len(labels))
    table = metrics.precision_recall_fscore_support(
        gold, predicted, labels=numbers, zero_division=0
    )
    precisions, recall, f1, support = (column.tolist() for column in table)
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (gold, predicted), 1)
    scores = {
        "examples": len(examples),
        "skipped": examples.skipped,
        "accuracy": float(np.mean(gold == predicted)),
        "macro_f1": float(np.mean([f1[n] for n in np.union1d(gold, predicted)])),
        "calibration_error": calibration.calibration_error(confidence, gold == predicted),
        "classes": {
            name: {"precision": p, "recall": r, "f1": f, "examples": int(n)}
            for name, p, r, f, n in zip(labels, precisions, recall, f1, support, strict=True)
        },
        "confusion": confusion.tolist(),
    }
    if target is not None and precision is not None:
        found = calibration.threshold_for(precision, probabilities[:, target], gold == target)
        scores["operating_point"] = {"label": labels[target], "wanted": precision, **found}
    return scores


def judge(decide: "Decide", examples: Examples, questions: str) -> Verdict:
    probabilities, predicted = decide(examples.pairs())
    labels, gold, texts = examples.labels, examples.targets, examples.texts
    confidence, wrong = probabilities.max(axis=1), np.flatnonzero(predicted != gold)
    mistakes = [
        Mistake(
            (texts[examples.first[n]], texts[examples.second[n]]),
            labels[predicted[n]],
            labels[gold[n]],
            float(confidence[n]),
        )
        for n in wrong[np.argsort(-confidence[wrong], kind="stable")[:MISTAKES]]
    ]
    majority = np.bincount(gold).argmax()
    baseline = f"always {labels[majority]}", 1.0 * (gold == majority)
    return Verdict(1.0 * (predicted == gold), *baseline, mistakes)


def signatures(model: PairModel) -> dict[str, Any]:
    @tf.function(input_signature=[*map(text_spec, model.fields)], autograph=False)
    def classify(premise: tf.Tensor, hypothesis: tf.Tensor) -> dict[str, tf.Tensor]:
        probabilities, label = model.decide({"premise": premise, "hypothesis": hypothesis})
        return {"probabilities": probabilities, "label": tf.gather(model.labels, label)}

    @tf.function(input_signature=[], autograph=False)
    def names() -> dict[str, tf.Tensor]:
        return {"labels": tf.constant(model.labels)}

    @tf.function(input_signature=[text_spec("text")], autograph=False)
    def embed(text: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"embedding": model.embed(text)}

    encoder = {} if model.why_no_embeddings() else {"embed": embed}
    return {"serving_default": classify, "labels": names, **encoder}


def _cross_entropy(wanted: tf.Tensor, member_logits: tf.Tensor) -> tf.Tensor:
    """Each part of a model is judged by itself, so that their mistakes differ."""
    return -tf.reduce_sum(wanted * tf.reduce_mean(tf.nn.log_softmax(member_logits), axis=0), axis=1)


def _target(labels: tuple[str, ...], label: str | None, precision: float | None) -> int | None:
    """Returns the number of the label that a threshold is wanted for."""
    if label is None and precision is None:
        return None
    if label is None or precision is None or not 0 < precision <= 1:
        raise ConfigError("Give --label with --precision, a share above 0 and up to 1, as in 0.95.")
    (place,) = label_places([label], labels)
    if place is None:
        raise ConfigError(f"The run has no label {label!r}. {suggest(str(label), labels)}")
    return place
