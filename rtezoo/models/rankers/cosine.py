"""The frame of the IARNN paper: one BiGRU reads both texts, and their vectors are compared.

cosine   s = xᵀy / (‖x‖ ‖y‖)
gesd     s = σ(xᵀy + 1) / (1 + ‖x − y‖)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import keras
import tensorflow as tf

from rtezoo.config import option
from rtezoo.costs import Cost, Costs
from rtezoo.evidence import Evidence
from rtezoo.layers import pooling
from rtezoo.layers.gated import ConditionedGRU
from rtezoo.layers.recurrent import Bidirectional
from rtezoo.models.base import Spec
from rtezoo.models.rankers.base import Ranker, RankerOptions
from rtezoo.models.scoring import RankerOutput
from rtezoo.ops.sequences import Pairs, Sequences, Words, dots
from rtezoo.ops.sharing import Answers, ScaledTokens, Shared, Side

EncodedAnswer = tuple[tf.Tensor, Sequences | Words | None]
"""r_a, and any weight α_t of each of the answer's tokens."""


@dataclass(frozen=True)
class CosineOptions(RankerOptions):
    units: int = option(165, "Size of the GRU's state, per direction.", least=1)
    pooling: Literal["mean", "max"] = option("mean", "How states become a sentence's vector.")
    similarity: Literal["cosine", "gesd"] = option("cosine", "How two vectors become a score.")
    mark_shared: bool = option(False, "Add a fixed vector to each word that the question has too.")
    dropout: float = option(0.0, "Dropout on the two vectors.", below=1)


class CosineRanker(Ranker):
    """A subclass supplies `encode_answer`."""

    Options = CosineOptions
    parallel_batches = 1  # Its batches are small, and its two directions already run side by side.

    def __init__(self, options: CosineOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.gru = Bidirectional(ConditionedGRU, options.vector_size, options.units)
        self.pool = pooling.mean if options.pooling == "mean" else pooling.maximum
        self.dropout = keras.layers.Dropout(options.dropout)
        if options.mark_shared:  # The GRU's kernel learns what to make of it.
            random = keras.initializers.RandomNormal(0, 1)
            self.mark = self.add_weight(
                (1, options.vector_size), random, trainable=False, name="mark"
            )

    @property
    def costs(self) -> Costs:
        vector, width = self.options.vector_size, self.gru.width
        own = Costs(Cost(24 * vector + 36 * width), Cost(48 * vector + 100 * width))
        return self.with_near_cost(own)

    def encode(self, words: Words | ScaledTokens, training: bool) -> tf.Tensor:
        return self.pool(self.gru(words, training=training))

    def encode_answer(self, answer: Answers, r_q: Shared, training: bool) -> EncodedAnswer:
        raise NotImplementedError

    def occam_weight(self, r_q: Shared) -> tf.Tensor | None:
        return None

    def match(self, words: Words, batch: Pairs, training: bool) -> RankerOutput:
        r_q = Side(words, batch.first).encoded(self.encode, training=training)
        answer = Answers(words, batch.second, r_q.index)
        if self.options.mark_shared:
            answer = answer.marked(batch.shared_tokens()[1], self.mark)
        r_a, alpha = self.encode_answer(answer, r_q, training)
        x = r_q.map(self.dropout, training=training).expanded()
        y = self.dropout(r_a, training=training)
        attention = None if alpha is None else alpha.expanded().map(lambda column: column[:, 0])
        return RankerOutput(self.compare(x, y)[None, :, 0], attention, self.occam_weight(r_q))

    def compare(self, x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        x, y = tf.cast(x, tf.float32), tf.cast(y, tf.float32)  # A margin is finer than 16 bits.
        if self.options.similarity == "gesd":
            return tf.sigmoid(dots(x, y) + 1) / (1 + tf.sqrt(dots(x - y, x - y) + 1e-12))
        return dots(tf.math.l2_normalize(x, axis=1), tf.math.l2_normalize(y, axis=1))


class AttentiveRanker(CosineRanker):
    """A ranker whose `encode_answer` weighs the answer's words."""

    def attention_weights(self, batch: Pairs) -> Sequences:
        attention = self.read(batch).attention
        assert attention is not None
        return attention

    def evidence(self, batch: Pairs, tokens: Sequence[list[str]], label: int) -> Evidence:
        weights = self.attention_weights(batch).values.numpy().tolist()
        return Evidence("The question's attention to each word of the answer", second=weights)
