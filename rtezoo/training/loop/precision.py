"""Mixed precision: a copy of the model computes in 16 bits, on weights that stay in float32."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from rtezoo.layers.base import dtype_policy
from rtezoo.models.base import NeuralModel
from rtezoo.ops.devices import has_bfloat16
from rtezoo.ops.paths import current_path
from rtezoo.tasks.objective import Batch

Loss = Callable[[NeuralModel, Batch], tf.Tensor]

_STEPS_TO_GROW = 2000


def chosen_precision(option: str) -> Any:
    """Returns what `auto` stands for here, and any other option as it is."""
    if option != "auto":
        return option
    return "mixed_bfloat16" if current_path() == "packed" and has_bfloat16() else "float32"


def compute_model(
    model: NeuralModel, strategy: tf.distribute.Strategy, precision: str
) -> NeuralModel:
    """Returns the model to train: `model` itself, or a copy on other devices or in 16 bits.

    The original is the one that is scored and saved, so a run never depends on how it was trained.
    """
    if precision == "float32" and strategy is tf.distribute.get_strategy():
        return model
    with dtype_policy(precision), strategy.scope():
        copy = type(model)(model.options, model.spec)
    copy.set_weights(model.get_weights())
    return copy


def computing_in(precision: str, loss: Loss) -> Loss:
    """Returns `loss` with the weights cast to `precision`, as Keras does only inside a layer."""
    if precision == "float32":
        return loss

    class Casting(keras.Layer):
        def call(self, batch: Batch, model: NeuralModel) -> tf.Tensor:
            return loss(model, batch)

    casting = Casting(dtype=precision, autocast=False)  # A teacher's outputs stay in float32.
    casting.built = True
    return lambda model, batch: casting(batch, model=model)


@dataclass
class LossScale:
    """A factor on the loss that keeps small gradients within float16's range."""

    value: float = 2.0**15
    calm_steps: int = 0

    def update(self, overflowed: bool) -> None:
        self.calm_steps = 0 if overflowed else self.calm_steps + 1
        if overflowed:
            self.value /= 2
        elif self.calm_steps % _STEPS_TO_GROW == 0:
            self.value *= 2
