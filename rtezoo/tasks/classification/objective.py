"""A classifier's loss."""

import numpy as np
import tensorflow as tf

from rtezoo.config import ClassifierTraining
from rtezoo.data.examples import Examples
from rtezoo.models.base import NeuralModel
from rtezoo.tasks.classification.task import label_weights
from rtezoo.tasks.objective import Batch, Objective


class CrossEntropy(Objective):
    """A pair's loss is its cross-entropy, times its label's weight.

    That of a pair that is only known not to be entailment is −log(p_neutral + p_contradiction).

    With a teacher's p it is (1 − w) of that, and w T² of the cross-entropy of softmax(logits / T)
    against p^(1/T), normalised. A pair with only one of the two learns wholly from it.
    """

    def __init__(self, examples: Examples, options: ClassifierTraining) -> None:
        super().__init__(examples, options)
        self.weights = label_weights(examples, options).astype(np.float32)
        self.label_sets = examples.label_sets()

    def pair_outputs(self, model: NeuralModel, batch: Batch) -> tf.Tensor:
        """Returns the logits, `(pairs, members, labels)`."""
        logits = tf.cast(model.member_logits(batch.pairs, training=True), tf.float32)
        return tf.transpose(logits, [1, 0, 2])

    def from_outputs(self, outputs: tf.Tensor, batch: Batch) -> tf.Tensor:
        logits = tf.transpose(outputs, [1, 0, 2])
        targets, (sets, count) = batch.targets, self.label_sets.shape
        smoothing = self.options.label_smoothing
        wanted = tf.one_hot(targets, count) * (1 - smoothing) + smoothing / count
        losses = _cross_entropy(wanted, logits)
        if sets > count:  # The last target is a set of labels, and its one-hot row is all zeros.
            log_p = tf.gather(
                tf.nn.log_softmax(logits), np.flatnonzero(self.label_sets[-1]), axis=2
            )
            rest = -tf.reduce_mean(tf.reduce_logsumexp(log_p, axis=2), axis=0)
            losses += tf.where(targets == count, (1 - smoothing) * rest, 0.0)
        if self.has_teacher:
            t, has_soft = self.options.teacher_temperature, ~tf.math.is_nan(batch.teacher[:, 0])
            soft = tf.nn.softmax(tf.math.log(tf.where(has_soft[:, None], batch.teacher, 1)) / t)
            distilled = t**2 * _cross_entropy(soft, logits / t)
            losses = self.mix(losses, targets >= 0, distilled, has_soft)
            targets = tf.where(targets >= 0, targets, tf.argmax(soft, 1, tf.int32))
        return losses * tf.gather(self.weights, targets)


def _cross_entropy(wanted: tf.Tensor, member_logits: tf.Tensor) -> tf.Tensor:
    """Each member of a model is scored by itself, so that their mistakes differ."""
    log_p = tf.reduce_mean(tf.nn.log_softmax(member_logits), axis=0)
    return -tf.reduce_sum(wanted * log_p, axis=1)
