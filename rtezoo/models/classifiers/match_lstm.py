"""Wang and Jiang (2016), arXiv 1512.08849: match the hypothesis to the premise word by word.

With s_j the premise's states, s_0 = 0 to match nothing, and h_k the hypothesis's:

    a_k = Σ_j softmax_j(wᵀ tanh(W_s s_j + W_t h_k + W_m m_{k−1})) s_j
    m_k = LSTM([a_k; h_k], previous state)
    logits = W m_N + b

The options `products` and `pooling` go beyond the paper.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import keras
import tensorflow as tf

from rtezoo.config import option
from rtezoo.costs import Cost, Costs
from rtezoo.evidence import Evidence, aligned
from rtezoo.layers import attention
from rtezoo.layers.base import dense
from rtezoo.layers.pooling import maximum
from rtezoo.layers.recurrent import LSTM
from rtezoo.models.base import Spec
from rtezoo.models.words import WordModel, WordOptions
from rtezoo.ops.sequences import Pairs, Sequences


@dataclass(frozen=True)
class MatchOptions(WordOptions):
    units: int = option(300, "Size of every state.", least=1)
    shared_encoder: bool = option(True, "One LSTM encodes both sentences, not one each.")
    products: bool = option(
        False, "Add s_jᵀh_k to the attention scores, and a_k⊙h_k to the matching LSTM's input."
    )
    pooling: Literal["last", "max"] = option("last", "How the matching states become one vector.")
    dropout: float = option(0.0, "Dropout on the final matching state.", below=1)


class MatchLSTM(WordModel):
    Options = MatchOptions

    def __init__(self, options: MatchOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        sizes = options.vector_size, options.units
        self.encoder = LSTM(*sizes)
        self.second_encoder = None if options.shared_encoder else LSTM(*sizes)
        self.matcher = attention.MatchLSTM(options.units, options.products)
        self.dropout = keras.layers.Dropout(options.dropout)
        self.classifier = dense(options.units, len(spec.labels))

    @property
    def costs(self) -> Costs:
        vector, units = self.options.vector_size, self.options.units
        return Costs(Cost(12 * vector + 64 * units), Cost(32 * vector + 200 * units, 5 * units))

    def network(self, batch: Pairs, training: bool = False) -> tf.Tensor:
        s, h = self._encode(batch, training)
        m = self.matcher(s, h, training=training)
        summary = m.last() if self.options.pooling == "last" else maximum(m)
        return self.classifier(self.dropout(summary, training=training))

    def evidence(self, batch: Pairs, tokens: Sequence[list[str]], label: int) -> Evidence | None:
        weights = self.matcher.alignment(*self._encode(batch, training=False))
        return aligned(["(nothing)", *tokens[0]], tokens[1], weights)

    def _encode(self, batch: Pairs, training: bool) -> tuple[Sequences, Sequences]:
        """Returns s_0 … s_M, and the h_k."""
        x = self.embedding(batch.sentences, training=training)
        if self.second_encoder is None:
            s, h = batch.sides(self.encoder(x, training=training))
        else:
            premise, hypothesis = batch.sides(x)
            s = self.encoder(premise, training=training)
            h = self.second_encoder(hypothesis, training=training)
        s_0 = tf.zeros([self.options.units], s.values.dtype)
        return s.prepend(s_0), h
