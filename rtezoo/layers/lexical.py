"""A learned score of the words that an answer shares with its question."""

import keras
import tensorflow as tf

from rtezoo.layers.base import Layer
from rtezoo.layers.pooling import weighted
from rtezoo.layers.sequences import Sequences, Words, occurrences

_USUAL_LENGTH = 25.0


class LexicalScore(Layer):
    """BM25's form with learned parameters. For question word t, found n_t times in the answer:

        w_t   = rarity_t^p exp(vᵀx_t)       rarity: the log of its place in the vocabulary
        score = m Σ_t w_t n_t / (n_t + k L^b) / Σ_t w_t + c log L       L: the answer's length / 25

    A vocabulary lists frequent words first, so the layer needs no statistics of a corpus.

    Call arguments:
        questions, answers: Word ids, one sentence per pair.
        vectors: The questions' word vectors, `inputs` wide.

    Returns:
        `(pairs,)`.
    """

    def __init__(self, inputs: int, words: int, mix: float) -> None:
        super().__init__()
        self.words, self.mix = words, mix
        self.kernel = self.add_weight((inputs, 1), "zeros", name="kernel")
        start = keras.initializers.Constant([2.0, 0.0, -1.0, 0.5, 0.0])
        self.shape = self.add_weight((5,), start, name="shape")  # p, log(m / mix), log k, b, c

    def call(self, questions: Sequences, vectors: Words, answers: Sequences) -> tf.Tensor:
        p, log_m, log_k, b, c = tf.unstack(tf.convert_to_tensor(self.shape))
        place = tf.cast(tf.minimum(questions.values, self.words), p.dtype)
        learned = vectors.like(vectors.table @ self.kernel).expanded().values[:, 0]
        importance = p * tf.math.log(tf.math.log(place + 2)) + learned
        log_length = tf.math.log(tf.cast(answers.lengths, p.dtype) / _USUAL_LENGTH)
        found = tf.cast(occurrences(questions, answers)[0], p.dtype)
        met = found / (found + questions.spread(tf.exp(log_k + b * log_length)))
        return self.mix * tf.exp(log_m) * weighted(questions.like(met), importance) + c * log_length
