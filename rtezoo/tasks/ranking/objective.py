"""A ranker's loss."""

import numpy as np
import tensorflow as tf

from rtezoo.config import RankerTraining
from rtezoo.data.examples import Examples
from rtezoo.layers import pooling
from rtezoo.models.rankers.base import Ranker
from rtezoo.ops.sequences import Sequences, softmax
from rtezoo.tasks.objective import Batch, Objective

_LOGGED_QUESTIONS = 256


class Hinge(Objective):
    """A question's loss is the mean of max(0, M − s⁺ + s⁻) over its right and wrong answers.

    The Occam penalty is the mean of its right answers' and its wrong answers'. A teacher's scores t
    add M times the cross-entropy of softmax(s / M) against softmax(t / σT), over the answers that
    it has scored. σ is the deviation of t within questions, so the teacher's scale does not matter.
    """

    def __init__(self, examples: Examples, options: RankerTraining) -> None:
        super().__init__(examples, options)
        self.spread = _teacher_deviation(examples) * options.teacher_temperature

    def pair_outputs(self, model: Ranker, batch: Batch) -> tf.Tensor:
        """Returns `(pairs, members, 1)` scores. Any Occam penalty is a second such column."""
        reading = model.read(batch.pairs, training=True)
        columns = [tf.transpose(reading.scores)]
        if reading.occam is not None and reading.attention is not None:
            n, total = (tf.cast(x, tf.float32) for x in (reading.occam, reading.attention.total()))
            penalties = tf.maximum(n, self.options.occam_floor) * total
            columns.append(tf.stack([penalties] * reading.scores.shape[0], axis=1))
        return tf.stack(columns, axis=2)

    def from_outputs(self, outputs: tf.Tensor, batch: Batch) -> tf.Tensor:
        sizes = tf.unique_with_counts(batch.pairs.first).count
        members = (
            [Sequences(column, sizes) for column in tf.unstack(member, axis=1)]
            for member in tf.unstack(outputs, axis=1)
        )
        return tf.reduce_mean([self._loss(batch, *member) for member in members], 0)

    def log_metrics(self, model: Ranker, dev: Examples) -> dict[str, float]:
        if not getattr(model.options, "occam", False):
            return {}
        texts = [dev.texts[n] for n in np.unique(dev.first)[:_LOGGED_QUESTIONS]]
        batch = model.preprocess(tf.constant(texts), tf.fill([len(texts)], ""))
        n = np.maximum(np.asarray(model.read(batch).occam), self.options.occam_floor)
        return {"occam_weight": float(n.mean())}

    def _loss(
        self, batch: Batch, scores: Sequences, penalties: Sequences | None = None
    ) -> tf.Tensor:
        """`scores` has a sequence for each question."""
        sides = batch.targets == 1, batch.targets == 0
        right, wrong = map(scores.keep, sides)
        rivals = wrong.take(right.rows)
        hinge = tf.nn.relu(self.options.margin - rivals.spread(right.values) + rivals.values)
        reduce = pooling.maximum if self.options.hardest else pooling.mean
        losses = _mean_or_zero(right.like(reduce(rivals.like(hinge[:, None]))[:, 0]))
        if penalties is not None:
            losses += tf.add_n([_mean_or_zero(penalties.keep(side)) for side in sides]) / 2
        if not self.has_teacher:
            return losses
        has_soft, unit = ~tf.math.is_nan(batch.teacher[:, 0]), self.options.margin or 1
        ours, theirs = scores.keep(has_soft), scores.like(batch.teacher[:, 0]).keep(has_soft)
        wanted = softmax(theirs.values / self.spread, theirs.rows)
        terms = -unit * wanted * tf.math.log(softmax(ours.values / unit, ours.rows) + 1e-30)
        distilled = _mean_or_zero(ours.like(terms)) * tf.cast(ours.lengths, tf.float32)
        return self.mix(losses, right.lengths > 0, distilled, ours.lengths > 1)


def _mean_or_zero(each: Sequences) -> tf.Tensor:
    return tf.math.unsorted_segment_mean(each.values, each.rows, tf.size(each.lengths))


def _teacher_deviation(examples: Examples) -> float:
    if examples.teacher is None:
        return 1.0
    is_scored = np.isfinite(examples.teacher[:, 0])
    scores, questions = examples.teacher[is_scored, 0], examples.first[is_scored]
    means = np.bincount(questions, scores) / np.bincount(questions).clip(1)
    return float(np.std(scores - means[questions])) or 1.0
