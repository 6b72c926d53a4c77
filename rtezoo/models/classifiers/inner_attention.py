"""Liu, Sun, Lin and Wang (2016), arXiv 1605.09090: a BiLSTM that attends to its own mean.

r_ave = mean_t y_t                            siamese_bilstm stops here
e_t   = wᵀ tanh(W_y y_t + W_h r_ave)
r_att = Σ_t softmax(e)_t y_t                  inner_attention
m     = [u; u⊙v; u−v; v]
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import tensorflow as tf

from rtezoo.config import EMPTY, option
from rtezoo.evidence import Evidence
from rtezoo.layers.pooling import AttentionPool, MeanPool, Pool
from rtezoo.layers.recurrent import LSTM, Bidirectional
from rtezoo.models.base import Spec
from rtezoo.models.classifiers.siamese import Encoder, SiameseModel, SiameseOptions
from rtezoo.ops.sequences import Pairs, Sequences


@dataclass(frozen=True)
class LiuOptions(SiameseOptions):
    absolute: bool = option(False, "Compare the sentences by |u−v| in place of u−v.")
    invert_premise: bool = option(False, "Reverse the premise's words.")
    double: Literal["none", "premise", "hypothesis"] = option("none", "The sentence to read twice.")
    differentiate: bool = option(False, "Delete from both sentences every word that they share.")


@dataclass(frozen=True)
class AttentionOptions(LiuOptions):
    attention_size: int = option(0, "Size of the attention's tanh layer; 0 is that of a state.")
    per_feature: bool = option(False, "Weigh the words apart for each feature of the state.")


class SiameseBiLSTM(SiameseModel):
    Options = LiuOptions

    def __init__(self, options: LiuOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.encodes_apart = not options.differentiate

    def make_encoder(self, options: LiuOptions) -> Encoder:
        bilstm = Bidirectional(LSTM, options.vector_size, options.units)
        return Encoder(bilstm, self.make_pool(options, bilstm.width))

    def make_pool(self, options: Any, width: int) -> Pool:
        return MeanPool(width)

    def match(self, u: tf.Tensor, v: tf.Tensor) -> list[tf.Tensor]:
        return [u, u * v, tf.abs(u - v) if self.options.absolute else u - v, v]

    def network(self, batch: Pairs, training: bool = False) -> tf.Tensor:
        if self._rewrites_input:
            batch = self._apply_input_strategies(batch)
        return super().network(batch, training)

    def evidence(self, batch: Pairs, tokens: Sequence[list[str]], label: int) -> Evidence | None:
        return None if self._rewrites_input else super().evidence(batch, tokens, label)

    @property
    def _rewrites_input(self) -> bool:
        options = self.options
        return options.differentiate or options.invert_premise or options.double != "none"

    def _apply_input_strategies(self, batch: Pairs) -> Pairs:
        premise, hypothesis = batch.sides()
        if self.options.differentiate:
            shared = batch.shared_tokens()
            premise = self._without(premise, shared[0])
            hypothesis = self._without(hypothesis, shared[1])
        if self.options.invert_premise:
            premise = premise.reversed()
        if self.options.double == "premise":
            premise = premise.doubled()
        if self.options.double == "hypothesis":
            hypothesis = hypothesis.doubled()
        return Pairs.of(premise, hypothesis)

    def _without(self, sentences: Sequences, deleted: tf.Tensor) -> Sequences:
        """A sentence that loses all its words is read as an empty text is."""
        rest = sentences.keep(~deleted)
        return rest.prepend(self.preprocessor.vocabulary(tf.constant(EMPTY)), rest.lengths == 0)


class InnerAttention(SiameseBiLSTM):
    Options = AttentionOptions

    def make_pool(self, options: AttentionOptions, width: int) -> Pool:
        return AttentionPool(width, options.attention_size, options.per_feature)
