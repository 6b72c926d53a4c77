"""Both texts through one transformer, as in BERT (Devlin et al. 2019).

h      = encoder([CLS] first [SEP] second [SEP])_0
logits = W_c f(W_p h)
"""

from dataclasses import dataclass
from typing import Literal

import tensorflow as tf

from rtezoo.config import option
from rtezoo.layers.transformer import Projection
from rtezoo.models.base import Spec
from rtezoo.models.scoring import RankerOutput, ScoringModel
from rtezoo.models.transformers.base import TransformerModel, TransformerOptions
from rtezoo.ops.sequences import Pairs

_UNSURE = 0.01  # A factor on the logits. It keeps their order, so the label is still the likeliest.


@dataclass(frozen=True)
class CrossEncoderOptions(TransformerOptions):
    pooler: Literal["tanh", "gelu"] = option("tanh", "The function f of the layer on [CLS].")
    blank: Literal["read", "unsure"] = option(
        "read", "With unsure, a pair with a blank text gets nearly equal probabilities."
    )


class CrossEncoder(TransformerModel):
    Options = CrossEncoderOptions
    joins = True

    def __init__(self, options: CrossEncoderOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.pooler = Projection(options.units, options.units, options.pooler)
        self.classifier = Projection(options.units, len(self.labels) or 1)

    def logits(self, batch: Pairs, training: bool) -> tf.Tensor:
        h = self.encoder(*self.preprocessor.joined(batch), first_only=True, training=training)
        return self.classifier(self.pooler(h))

    def network(self, batch: Pairs, training: bool = False) -> tf.Tensor:
        logits = tf.cast(self.logits(batch, training), tf.float32)
        if self.options.blank == "read":
            return logits
        shorter = tf.minimum(*(tf.gather(batch.sentences.lengths, side) for side in batch[1:]))
        return logits * tf.where(shorter > 0, 1.0, _UNSURE)[:, None]


@dataclass(frozen=True)
class CrossEncoderRankerOptions(CrossEncoderOptions):
    score: Literal["logit", "sigmoid"] = option("logit", "The score: the logit, or its sigmoid.")


class CrossEncoderRanker(ScoringModel, CrossEncoder):
    """It has one logit, which training reads as it is."""

    Options = CrossEncoderRankerOptions

    def read(self, batch: Pairs, training: bool = False) -> RankerOutput:
        return RankerOutput(tf.transpose(tf.cast(self.logits(batch, training), tf.float32)))

    def network(self, batch: Pairs, training: bool = False) -> tf.Tensor:
        logits = super().network(batch, training)
        return tf.sigmoid(logits) if self.options.score == "sigmoid" else logits
