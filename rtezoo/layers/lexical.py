"""Scores of the words that an answer shares with its question."""

from typing import NamedTuple

import keras
import tensorflow as tf

from rtezoo.layers.base import Layer
from rtezoo.layers.pooling import weighted
from rtezoo.ops.sequences import Sequences, Words

_USUAL_LENGTH = 25.0
_NEAR_TOKENS = 64


class Overlap(NamedTuple):
    """Each pair's question as word ids, how often its answer has each, and that answer's length."""

    questions: Sequences
    found: tf.Tensor
    answer_lengths: tf.Tensor


def nearest(words: Words, questions: Sequences, answers: Sequences) -> tf.Tensor:
    """Returns each question token's greatest cosine with a word of its pair's answer.

    Both hold rows of `words.table`. To bound the work, tokens after the first 64 get 0.
    """
    is_early = questions.positions < _NEAR_TOKENS
    early = questions.keep(is_early)
    unit = tf.math.l2_normalize(tf.cast(words.table, tf.float32), 1)
    distinct, place = tf.unique(early.values)
    cosines = tf.matmul(tf.gather(unit, distinct), unit, transpose_b=True)
    candidates = answers.take(early.rows)
    found = tf.gather_nd(cosines, tf.stack([candidates.spread(place), candidates.values], axis=1))
    best = tf.math.segment_max(found, candidates.rows)
    return tf.scatter_nd(tf.where(is_early), best, tf.shape(is_early, tf.int64))


class LexicalScore(Layer):
    """BM25's form with learned parameters. For question word t, found n_t times in the answer:

        w_t   = rarity_t^p exp(vᵀx_t)       rarity: the log of its place in the vocabulary
        score = m Σ_t w_t n_t / (n_t + k L^b) / Σ_t w_t + c log L       L: the answer's length / 25

    A word that is not found counts as `near` times one that is found once.
    A vocabulary lists frequent words first, so the layer needs no statistics of a corpus.

    Call arguments:
        overlap: What the pairs share.
        vectors: The questions' word vectors, `inputs` wide.
        near: A number from 0 to 1 for each of the questions' tokens.

    Returns:
        `(pairs,)`.
    """

    def __init__(self, inputs: int, words: int, mix: float) -> None:
        super().__init__("float32")  # Word ids and counts do not fit in 16 bits.
        self.words, self.mix = words, mix
        self.kernel = self.add_weight((inputs, 1), "zeros", name="kernel")
        start = keras.initializers.Constant([2.0, 0.0, -1.0, 0.5, 0.0])
        self.shape = self.add_weight((5,), start, name="shape")  # p, log(m / mix), log k, b, c

    def call(self, overlap: Overlap, vectors: Words, near: tf.Tensor | float = 0.0) -> tf.Tensor:
        questions = overlap.questions
        p, log_m, log_k, b, c = tf.unstack(tf.convert_to_tensor(self.shape))
        place = tf.cast(tf.minimum(questions.values, self.words), p.dtype)
        learned = vectors.like(vectors.table @ self.kernel).expanded().values[:, 0]
        importance = p * tf.math.log(tf.math.log(place + 2)) + learned
        log_length = tf.math.log(tf.cast(overlap.answer_lengths, p.dtype) / _USUAL_LENGTH)
        found = tf.cast(overlap.found, p.dtype)
        enough = questions.spread(tf.exp(log_k + b * log_length))
        met = tf.where(found > 0, found, near) / (tf.maximum(found, 1) + enough)
        return self.mix * tf.exp(log_m) * weighted(questions.like(met), importance) + c * log_length


class FixedBM25(Layer):
    """Σ_t idf_t n_t / (n_t + 1.5 (0.25 + 0.75 L / mean L)). It is 0 until `adapt` has seen answers.

    It takes an `Overlap` and returns `(pairs,)`.
    """

    def __init__(self, words: int) -> None:
        super().__init__("float32")
        self.words = words  # All unknown words share the idf after these.
        self.idf = self.add_weight((words + 1,), "zeros", trainable=False, name="idf")
        self.mean_length = self.add_weight((), "ones", trainable=False, name="mean_length")

    def adapt(self, answers: Sequences, counted: tf.Tensor) -> None:
        """Takes the statistics of `answers`. `counted`, `(words,)`, marks the words that score."""
        ids, size = tf.minimum(answers.values, self.words), self.words + 1
        once = tf.unique(tf.cast(answers.rows, tf.int64) * size + tf.cast(ids, tf.int64)).y % size
        holders = tf.math.bincount(tf.cast(once, tf.int32), minlength=size, dtype=tf.float32)
        idf = tf.math.log((len(answers.lengths) + 1) / (holders + 0.5))
        self.idf.assign(tf.where(tf.concat([counted, [True]], 0), idf, 0.0))
        self.mean_length.assign(tf.reduce_mean(tf.cast(answers.lengths, tf.float32)))

    def call(self, overlap: Overlap) -> tf.Tensor:
        questions = overlap.questions
        idf = tf.gather(self.idf, tf.minimum(questions.values, self.words))
        found = tf.cast(overlap.found, idf.dtype)
        enough = 1.5 * (0.25 + 0.75 * tf.cast(overlap.answer_lengths, idf.dtype) / self.mean_length)
        return questions.like(idf * found / (found + questions.spread(enough))).total()
