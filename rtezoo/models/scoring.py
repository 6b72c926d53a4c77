"""What all rankers share, whatever they read."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import keras
import tensorflow as tf

from rtezoo import config
from rtezoo.models.base import NeuralModel, Spec
from rtezoo.ops.sequences import Pairs, Sequences


class RankerOutput(NamedTuple):
    """What a ranker makes of each pair.

    Attributes:
        scores: `(parts, pairs)`: those of each part of the model that learns by itself.
        attention: The weight of each of the answer's tokens, `(tokens,)`, if there is one.
        occam: `(pairs,)`: w_qpᵀ r_q, which weighs the penalty on those weights, if there is one.
    """

    scores: tf.Tensor
    attention: Sequences | None = None
    occam: tf.Tensor | None = None


class ScoringModel(NeuralModel):
    """A model from `{"question": texts, "answer": texts}` to scores, `(pairs,)`."""

    Fitting: ClassVar[type[config.Fitting]] = config.RankerTraining
    task = "ranking"
    fields = ("question", "answer")

    def __init__(self, options: Any, spec: Spec) -> None:
        super().__init__(options, dataclasses.replace(spec, labels=()))

    def read(self, batch: Pairs, training: bool = False) -> RankerOutput:
        raise NotImplementedError

    def network(self, batch: Pairs, training: bool = False) -> tf.Tensor:
        return tf.reduce_mean(self.read(batch, training).scores, axis=0)

    def infer(self, first: tf.Tensor, second: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"score": self({"question": first, "answer": second})}

    def compute_output_spec(self, *args: object, **kwargs: object) -> keras.KerasTensor:
        return keras.KerasTensor((None,))
