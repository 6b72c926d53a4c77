"""A ranker's loss."""

import numpy as np
import tensorflow as tf

from rtezoo.config import RankerTraining
from rtezoo.data.examples import Examples
from rtezoo.errors import ConfigError
from rtezoo.layers import pooling
from rtezoo.models.protocols import ComparesVectors
from rtezoo.models.scoring import ScoringModel
from rtezoo.ops.sequences import Sequences, softmax
from rtezoo.tasks.objective import Batch, Objective

_LOGGED_QUESTIONS = 256


class RankingLoss(Objective):
    """A question's loss is a mean over its right answers, whose scores are s⁺.

    hinge:     the mean, over its wrong answers, of max(0, M − s⁺ + s⁻)
    softmax:   log(1 + Σ exp((s⁻ − s⁺) / M))
    in_batch:  the same, where the other questions' answers are wrong ones too

    The Occam penalty is the mean of its right answers' and its wrong answers'. A teacher's scores t
    add M times the cross-entropy of softmax(s / M) against softmax(t / σT), over the answers that
    it has scored. σ is the deviation of t within questions, so the teacher's scale does not matter.
    """

    def __init__(self, examples: Examples, options: RankerTraining) -> None:
        super().__init__(examples, options)
        self.spread = _teacher_deviation(examples) * options.teacher_temperature

    def pair_outputs(self, model: ScoringModel, batch: Batch) -> tf.Tensor:
        """Returns `(pairs, members, 1)` scores. Any Occam penalty is a second such column.

        For `in_batch` it returns each pair's two vectors, `(pairs, 2, size)`.
        """
        if self.options.loss == "in_batch":
            if not isinstance(model, ComparesVectors):
                raise ConfigError(f"loss=in_batch needs a bi_encoder, not {model.name}.")
            return tf.stack(model.pair_vectors(batch.pairs, training=True), axis=1)
        reading = model.read(batch.pairs, training=True)
        columns = [tf.transpose(reading.scores)]
        if reading.occam is not None and reading.attention is not None:
            n, total = (tf.cast(x, tf.float32) for x in (reading.occam, reading.attention.total()))
            penalties = tf.maximum(n, self.options.occam_floor) * total
            columns.append(tf.stack([penalties] * reading.scores.shape[0], axis=1))
        return tf.stack(columns, axis=2)

    def from_outputs(self, outputs: tf.Tensor, batch: Batch) -> tf.Tensor:
        sizes = tf.unique_with_counts(batch.pairs.first).count
        if self.options.loss == "in_batch":
            u, v = tf.unstack(outputs, 2, axis=1)
            scores = Sequences(tf.reduce_sum(u * v, axis=1), sizes)
            return self._loss(batch, scores, rivals=_in_batch(u, v, scores, batch))
        members = (
            [Sequences(column, sizes) for column in tf.unstack(member, axis=1)]
            for member in tf.unstack(outputs, axis=1)
        )
        return tf.reduce_mean([self._loss(batch, *member) for member in members], 0)

    def log_metrics(self, model: ScoringModel, dev: Examples) -> dict[str, float]:
        if not getattr(model.options, "occam", False):
            return {}
        texts = [dev.texts[n] for n in np.unique(dev.first)[:_LOGGED_QUESTIONS]]
        batch = model.preprocess(tf.constant(texts), tf.fill([len(texts)], ""))
        n = np.maximum(np.asarray(model.read(batch).occam), self.options.occam_floor)
        return {"occam_weight": float(n.mean())}

    def _loss(
        self,
        batch: Batch,
        scores: Sequences,
        penalties: Sequences | None = None,
        rivals: Sequences | None = None,
    ) -> tf.Tensor:
        """Each has a sequence for each question. The `rivals` are by default its wrong answers."""
        sides, unit = (batch.targets == 1, batch.targets == 0), self.options.margin or 1
        right, wrong = map(scores.keep, sides)
        rivals = (wrong if rivals is None else rivals).take(right.rows)
        if self.options.loss == "hinge":
            hinge = tf.nn.relu(self.options.margin - rivals.spread(right.values) + rivals.values)
            reduce = pooling.maximum if self.options.hardest else pooling.mean
            each = reduce(rivals.like(hinge[:, None]))[:, 0]
        else:
            each = _log_one_plus_sum(
                rivals.like((rivals.values - rivals.spread(right.values)) / unit)
            )
        losses = _mean_or_zero(right.like(each))
        if penalties is not None:
            losses += tf.add_n([_mean_or_zero(penalties.keep(side)) for side in sides]) / 2
        if not self.has_teacher:
            return losses
        has_soft = ~tf.math.is_nan(batch.teacher[:, 0])
        ours, theirs = scores.keep(has_soft), scores.like(batch.teacher[:, 0]).keep(has_soft)
        wanted = softmax(theirs.values / self.spread, theirs.rows)
        terms = -unit * wanted * tf.math.log(softmax(ours.values / unit, ours.rows) + 1e-30)
        distilled = _mean_or_zero(ours.like(terms)) * tf.cast(ours.lengths, tf.float32)
        return self.mix(losses, right.lengths > 0, distilled, ours.lengths > 1)


def _in_batch(u: tf.Tensor, v: tf.Tensor, scores: Sequences, batch: Batch) -> Sequences:
    """Returns each question's scores of all the batch's answers but those that may be right."""
    answers, column = tf.unique(batch.pairs.second)
    shape = tf.stack([tf.size(scores.lengths), tf.size(answers)])
    v = tf.math.unsorted_segment_mean(v, column, shape[1])
    table = tf.matmul(tf.gather(u, scores.starts), v, transpose_b=True)
    places = tf.stack([scores.rows, column], axis=1)
    is_own = tf.scatter_nd(places, tf.cast(batch.targets != 0, tf.int32), shape)
    everything = Sequences(tf.reshape(table, [-1]), tf.fill(shape[:1], shape[1]))
    return everything.keep(tf.reshape(is_own, [-1]) == 0)


def _log_one_plus_sum(x: Sequences) -> tf.Tensor:
    """Returns log(1 + Σ exp(x)) for each sequence."""
    count = tf.size(x.lengths)
    top = tf.stop_gradient(tf.nn.relu(tf.math.unsorted_segment_max(x.values, x.rows, count)))
    total = tf.math.unsorted_segment_sum(tf.exp(x.values - x.spread(top)), x.rows, count)
    return top + tf.math.log(tf.exp(-top) + total)


def _mean_or_zero(each: Sequences) -> tf.Tensor:
    return tf.math.unsorted_segment_mean(each.values, each.rows, tf.size(each.lengths))


def _teacher_deviation(examples: Examples) -> float:
    if examples.teacher is None:
        return 1.0
    is_scored = np.isfinite(examples.teacher[:, 0])
    scores, questions = examples.teacher[is_scored, 0], examples.first[is_scored]
    means = np.bincount(questions, scores) / np.bincount(questions).clip(1)
    return float(np.std(scores - means[questions])) or 1.0
