"""Wang, Liu and Zhao (2016), ACL P16-1122: attention after the GRU, before it, or inside it.

gru_ranker      no attention
oarnn           r_a = Σ_t softmax_t(wᵀ tanh(W_hm h_t + W_qm r_q)) h_t
iarnn_word      the GRU reads α_t x_t,  α_t = σ(r_qᵀ M_qi x_t)
iarnn_context   the GRU reads α_t x_t,  α_t = σ((M_hc h_{t−1} + M_qc r_q)ᵀ x_t)
iarnn_gate      M_qz r_q and M_qf r_q are added inside the GRU's gates
Occam           the loss gains n Σ_t α_t,  n = max(w_qpᵀ r_q, λ_q)
"""

from dataclasses import dataclass

import keras
import tensorflow as tf

from rtezoo.config import option
from rtezoo.layers.base import dense, unit_norm
from rtezoo.layers.pooling import AttentionPool, weighted
from rtezoo.models.base import Spec
from rtezoo.models.rankers.cosine import (
    AttentiveRanker,
    CosineOptions,
    CosineRanker,
    EncodedQuestions,
)
from rtezoo.ops.sequences import Sequences, Words, softmax


@dataclass(frozen=True)
class OccamOptions(CosineOptions):
    occam: bool = option(False, "Penalise the sum of an answer's attention weights.")


class GRURanker(CosineRanker):
    def read_answers(
        self, words: Words, answers: tf.Tensor, asked: EncodedQuestions, training: bool
    ) -> tuple[tf.Tensor, None]:
        distinct, answer_of = tf.unique(answers)
        states = self.gru(words.take(distinct), training=training)
        return tf.gather(self.pool(states), answer_of), None


class OARNN(AttentiveRanker):
    def __init__(self, options: CosineOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.attention = AttentionPool(self.gru.width, start=unit_norm())

    def read_answers(
        self, words: Words, answers: tf.Tensor, asked: EncodedQuestions, training: bool
    ) -> tuple[tf.Tensor, Sequences]:
        distinct, answer_of = tf.unique(answers)
        states = self.gru(words.take(distinct), training=training).take(answer_of)
        scores = self.attention.scores(states, tf.gather(asked.vectors, asked.of))
        return weighted(states, scores), states.like(softmax(scores[:, 0], states.rows))


class WeighingRanker(AttentiveRanker):
    """A ranker that gives each word of the answer a weight of its own, between 0 and 1."""

    Options = OccamOptions

    def __init__(self, options: OccamOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.w_qp = _matrix(self.gru.width, 1) if options.occam else None

    def occam_weight(self, r_q: tf.Tensor) -> tf.Tensor | None:
        return None if self.w_qp is None else self.w_qp(r_q)[:, 0]


class IARNNWord(WeighingRanker):
    def __init__(self, options: OccamOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.m_qi = _matrix(self.gru.width, options.vector_size)

    def read_answers(
        self, words: Words, answers: tf.Tensor, asked: EncodedQuestions, training: bool
    ) -> tuple[tf.Tensor, Sequences]:
        words = words.take(answers)
        owned = words.by_owner(asked.of)
        alpha = tf.sigmoid(owned.dots(words.table, self.m_qi(asked.vectors)))
        states = self.gru(words, owned=owned, scale=alpha, training=training)
        return self.pool(states), Words(alpha[:, 0], owned.tokens).expanded()


class IARNNContext(WeighingRanker):
    def __init__(self, options: OccamOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.m_hc = [_matrix(options.vector_size, options.units) for _ in self.gru.halves]
        self.m_qc = [_matrix(self.gru.width, options.vector_size) for _ in self.gru.halves]

    def read_answers(
        self, words: Words, answers: tf.Tensor, asked: EncodedQuestions, training: bool
    ) -> tuple[tf.Tensor, Sequences]:
        words = words.take(answers)
        owned, vectors, alphas = words.by_owner(asked.of), [], []
        for gru, m_hc, m_qc in zip(self.gru.halves, self.m_hc, self.m_qc, strict=True):
            offsets = owned.dots(words.table, m_qc(asked.vectors))
            states, alpha = gru.read_in_context(words, owned, m_hc.kernel, offsets, training)
            vectors.append(self.pool(states))
            alphas.append(alpha.values[:, 0])
        return tf.concat(vectors, axis=1), words.tokens.like(tf.add_n(alphas) / 2)


class IARNNGate(CosineRanker):
    def __init__(self, options: CosineOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        # Each holds one direction's M_qz and M_qf, side by side.
        self.m_q = [_matrix(self.gru.width, 2 * options.units, 2) for _ in self.gru.halves]

    def read_answers(
        self, words: Words, answers: tf.Tensor, asked: EncodedQuestions, training: bool
    ) -> tuple[tf.Tensor, None]:
        words = words.take(answers)
        owned = words.by_owner(asked.of)
        halves = [
            gru(words, owned=owned, shift=m_q(asked.vectors), training=training)
            for gru, m_q in zip(self.gru.halves, self.m_q, strict=True)
        ]
        return tf.concat([*map(self.pool, halves)], axis=1), None


def _matrix(inputs: int, outputs: int, blocks: int = 1) -> keras.layers.Dense:
    return dense(inputs, outputs, bias=False, start=unit_norm(blocks))
