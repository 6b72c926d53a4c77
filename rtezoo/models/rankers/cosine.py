"""The frame of the IARNN paper: one BiGRU reads both texts, and their vectors are compared.

cosine   s = xᵀy / (‖x‖ ‖y‖)
gesd     s = σ(xᵀy + 1) / (1 + ‖x − y‖)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import keras
import tensorflow as tf

from rtezoo.config import option
from rtezoo.costs import Cost, Costs
from rtezoo.evidence import Evidence
from rtezoo.layers import pooling
from rtezoo.layers.gated import SteeredGRU
from rtezoo.layers.recurrent import Bidirectional
from rtezoo.models.base import Spec
from rtezoo.models.rankers.base import Ranker, RankerOptions, Reading
from rtezoo.ops.sequences import Pairs, Sequences, Words, dots, shared_tokens


@dataclass(frozen=True)
class CosineOptions(RankerOptions):
    units: int = option(165, "Size of the GRU's state, per direction.", least=1)
    pooling: Literal["mean", "max"] = option("mean", "How states become a sentence's vector.")
    similarity: Literal["cosine", "gesd"] = option("cosine", "How two vectors become a score.")
    mark_shared: bool = option(False, "Add a fixed vector to each word that the question has too.")
    dropout: float = option(0.0, "Dropout on the two vectors.", below=1)


class EncodedQuestions(NamedTuple):
    """The distinct questions' vectors r_q, and for each pair the number of its question."""

    vectors: tf.Tensor
    of: tf.Tensor


class CosineRanker(Ranker):
    """A subclass supplies `read_answers`."""

    Options = CosineOptions
    parallel_batches = 1  # Its batches are small, and its two directions already run side by side.

    def __init__(self, options: CosineOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.gru = Bidirectional(SteeredGRU, options.vector_size, options.units)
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
        return Costs(Cost(24 * vector + 36 * width), Cost(48 * vector + 100 * width))

    def read_answers(
        self, words: Words, answers: tf.Tensor, asked: EncodedQuestions, training: bool
    ) -> tuple[tf.Tensor, Sequences | None]:
        """Returns r_a and any attention for the sentences of `words` numbered `answers`."""
        raise NotImplementedError

    def occam_weight(self, r_q: tf.Tensor) -> tf.Tensor | None:
        return None

    def match(self, words: Words, batch: Pairs, training: bool) -> Reading:
        distinct, question_of = tf.unique(batch.first)
        asked = EncodedQuestions(
            self.pool(self.gru(words.take(distinct), training=training)), question_of
        )
        answers = batch.second
        if self.options.mark_shared:
            apart = Words(words.table, words.tokens.take(answers))
            words = apart.marked(shared_tokens(*batch.sides())[1], self.mark)
            answers = tf.range(tf.size(answers))
        r_a, attention = self.read_answers(words, answers, asked, training)
        r_q = tf.gather(self.dropout(asked.vectors, training=training), question_of)
        scores = self.compare(r_q, self.dropout(r_a, training=training))[:, 0]
        n = self.occam_weight(asked.vectors)
        return Reading(scores[None], attention, None if n is None else tf.gather(n, question_of))

    def compare(self, x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        x, y = tf.cast(x, tf.float32), tf.cast(y, tf.float32)  # A margin is finer than 16 bits.
        if self.options.similarity == "gesd":
            return tf.sigmoid(dots(x, y) + 1) / (1 + tf.sqrt(dots(x - y, x - y) + 1e-12))
        return dots(tf.math.l2_normalize(x, axis=1), tf.math.l2_normalize(y, axis=1))


class AttentiveRanker(CosineRanker):
    """A ranker whose `read_answers` weighs the answer's words."""

    def attention_weights(self, batch: Pairs) -> Sequences:
        attention = self.read(batch).attention
        assert attention is not None
        return attention

    def evidence(self, batch: Pairs, tokens: Sequence[list[str]], label: int) -> Evidence:
        weights = self.attention_weights(batch).values.numpy().tolist()
        return Evidence("The question's attention to each word of the answer", second=weights)
