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
from rtezoo.layers.pooling import AttentionPool
from rtezoo.models.base import Spec
from rtezoo.models.rankers.cosine import AttentiveRanker, CosineOptions, CosineRanker, EncodedAnswer
from rtezoo.ops.sharing import Answers, Shared, dot


@dataclass(frozen=True)
class OccamOptions(CosineOptions):
    occam: bool = option(False, "Penalise the sum of an answer's attention weights.")


class GRURanker(CosineRanker):
    def encode_answer(self, answer: Answers, r_q: Shared, training: bool) -> EncodedAnswer:
        return answer.encoded(self.encode, training=training).expanded(), None


class OARNN(AttentiveRanker):
    def __init__(self, options: CosineOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.attention = AttentionPool(self.gru.width, start=unit_norm())

    def encode_answer(self, answer: Answers, r_q: Shared, training: bool) -> EncodedAnswer:
        h = answer.encoded(self.gru, training=training)
        return self.attention.attend(h.expanded(), r_q.expanded())


class OccamRanker(AttentiveRanker):
    """A ranker whose weights α_t, each between 0 and 1, can be penalised by their sum."""

    Options = OccamOptions

    def __init__(self, options: OccamOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.w_qp = _matrix(self.gru.width, 1) if options.occam else None

    def occam_weight(self, r_q: Shared) -> tf.Tensor | None:
        return None if self.w_qp is None else self.w_qp(r_q).expanded()[:, 0]


class IARNNWord(OccamRanker):
    def __init__(self, options: OccamOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.m_qi = _matrix(self.gru.width, options.vector_size)

    def encode_answer(self, answer: Answers, r_q: Shared, training: bool) -> EncodedAnswer:
        alpha = dot(answer, self.m_qi(r_q)).map(tf.sigmoid)
        return self.encode(answer * alpha, training), alpha


class IARNNContext(OccamRanker):
    def __init__(self, options: OccamOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.m_hc = [_matrix(options.vector_size, options.units) for _ in self.gru.directions]
        self.m_qc = [_matrix(self.gru.width, options.vector_size) for _ in self.gru.directions]

    def encode_answer(self, answer: Answers, r_q: Shared, training: bool) -> EncodedAnswer:
        (h_forward, alpha_forward), (h_backward, alpha_backward) = (
            gru.with_attention(answer, m_hc.kernel, dot(answer, m_qc(r_q)), training)
            for gru, m_hc, m_qc in zip(self.gru.directions, self.m_hc, self.m_qc, strict=True)
        )
        r_a = tf.concat([self.pool(h_forward), self.pool(h_backward)], axis=1)
        return r_a, (alpha_forward + alpha_backward).map(lambda total: total / 2)


class IARNNGate(CosineRanker):
    def __init__(self, options: CosineOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        # Each holds one direction's M_qz and M_qf, side by side.
        self.m_q = [_matrix(self.gru.width, 2 * options.units, 2) for _ in self.gru.directions]

    def encode_answer(self, answer: Answers, r_q: Shared, training: bool) -> EncodedAnswer:
        h_forward, h_backward = (
            gru.with_gate_bias(answer, m_q(r_q), training)
            for gru, m_q in zip(self.gru.directions, self.m_q, strict=True)
        )
        return tf.concat([self.pool(h_forward), self.pool(h_backward)], axis=1), None


def _matrix(inputs: int, outputs: int, blocks: int = 1) -> keras.layers.Dense:
    return dense(inputs, outputs, bias=False, start=unit_norm(blocks))
