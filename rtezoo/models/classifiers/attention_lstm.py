"""After Rocktäschel et al. (2016), arXiv 1509.06664: premise, delimiter and hypothesis in a row.

With y_j the premise's outputs, h_t the hypothesis's and h_N the final one:

    none           h* = tanh(W_x h_N)
    last           r = Σ_j softmax_j(wᵀ tanh(W_y y_j + W_h h_N)) y_j
    word_by_word   r_t = Σ_j softmax_j(wᵀ tanh(W_y y_j + W_h h_t + W_r r_{t−1})) y_j
                         + tanh(W_t r_{t−1});  r = r_N
                   h* = tanh(W_p r + W_x h_N)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import keras
import tensorflow as tf

from rtezoo.config import option
from rtezoo.costs import Cost, Costs
from rtezoo.evidence import Evidence, aligned
from rtezoo.layers.attention import WordByWordAttention
from rtezoo.layers.base import dense
from rtezoo.layers.pooling import AttentionPool
from rtezoo.layers.recurrent import LSTM
from rtezoo.models.base import Spec
from rtezoo.models.words import WordModel, WordOptions
from rtezoo.ops.sequences import Pairs, Sequences
from rtezoo.ops.sharing import sides


@dataclass(frozen=True)
class AttentionOptions(WordOptions):
    units: int = option(100, "Size of the projected words and of every state.", least=1)
    encoding: Literal["concatenated", "conditional"] = option(
        "concatenated", "One LSTM reads on into the hypothesis, or a second takes its cell state."
    )
    attention: Literal["none", "last", "word_by_word"] = option(
        "last", "Attend to the premise never, from the final state, or at every word."
    )
    compare: bool = option(False, "With attention, add W_c [|r−h_N|; r⊙h_N] + b inside h*'s tanh.")
    mark_shared: bool = option(False, "Add a learned vector to each word that both sentences have.")
    dropout: float = option(0.1, "Dropout on the pair's final vector.", below=1)


class AttentionLSTM(WordModel):
    Options = AttentionOptions

    def __init__(self, options: AttentionOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        k = options.units
        self.projection = dense(options.vector_size, k, bias=False)
        self.delimiter = self.add_weight((1, k), "random_uniform", name="delimiter")
        if options.mark_shared:
            self.mark = self.add_weight(
                (1, k), keras.initializers.RandomNormal(0, 0.5), name="mark"
            )
        self.lstm = LSTM(k, k)
        self.second_lstm = LSTM(k, k) if options.encoding == "conditional" else None
        if options.attention != "none":
            kind = AttentionPool if options.attention == "last" else WordByWordAttention
            self.attention = kind(k)
            self.w_p = dense(k, k, bias=False)
            self.w_c = dense(2 * k, k) if options.compare else None
        self.w_x = dense(k, k, bias=False)
        self.dropout = keras.layers.Dropout(options.dropout)
        self.classifier = dense(k, len(spec.labels))

    @property
    def costs(self) -> Costs:
        vector, units = self.options.vector_size, self.options.units
        cell = 5 * units if self.options.attention == "word_by_word" else 0
        return Costs(Cost(12 * vector + 48 * units), Cost(32 * vector + 140 * units, cell))

    def network(self, batch: Pairs, training: bool = False) -> tf.Tensor:
        y, h = self._encode(batch, training)
        h_n = h.last()
        joint = self.w_x(h_n)
        if self.options.attention != "none":
            r = self.attention(y, h_n if self.options.attention == "last" else h, training=training)
            joint += self.w_p(r)
            if self.w_c is not None:
                joint += self.w_c(tf.concat([tf.abs(r - h_n), r * h_n], axis=1))
        return self.classifier(self.dropout(tf.tanh(joint), training=training))

    def evidence(self, batch: Pairs, tokens: Sequence[list[str]], label: int) -> Evidence | None:
        y, h = self._encode(batch, training=False)
        if self.options.attention == "word_by_word":
            return aligned(tokens[0], tokens[1], self.attention.alignment(y, h))
        if self.options.attention == "last":
            weights = self.attention.shares(y, h.last()).numpy().tolist()
            return aligned(tokens[0], ["(its last state)"], [weights])._replace(first=weights)
        return None

    def _encode(self, batch: Pairs, training: bool) -> tuple[Sequences, Sequences]:
        """Returns the y_j and the h_t."""
        x = self.projection(self.embedding(batch.sentences, training=training))
        premise, hypothesis = sides(x, batch)
        if self.options.mark_shared:
            shared = batch.shared_tokens()
            premise = premise.marked(shared[0], self.mark)
            hypothesis = hypothesis.marked(shared[1], self.mark)
        y, (h_0, c_0) = premise.encoded(self.lstm.read, final=True, training=training).expanded()
        lstm = self.lstm  # Going on from the premise's final state, it reads the joined sequence.
        if self.second_lstm is not None:
            lstm, h_0 = self.second_lstm, tf.zeros_like(h_0)
        delimited = hypothesis.expanded().prepend(self.delimiter)
        h, _ = lstm.read(delimited, (h_0, c_0), training=training)
        return y, h.without_first()
