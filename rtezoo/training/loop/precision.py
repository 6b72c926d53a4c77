"""Mixed precision: a copy of the model computes in 16 bits, on weights that stay in float32."""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import tensorflow as tf

from rtezoo.models.words import WordModel
from rtezoo.tasks.objective import Batch

Loss = Callable[[WordModel, Batch], tf.Tensor]

_STEPS_TO_GROW = 2000


def compute_model(model: WordModel, strategy: tf.distribute.Strategy, precision: str) -> WordModel:
    """Returns the model to train: `model` itself, or a copy on other devices or in 16 bits.

    The original is the one that is scored and saved, so a run never depends on how it was trained.
    """
    if precision == "float32" and strategy is tf.distribute.get_strategy():
        return model
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(precision)
    try:
        with strategy.scope():
            copy = type(model)(model.options, model.spec)
    finally:
        keras.config.set_dtype_policy(before)
    copy.set_weights(model.get_weights())
    return copy


def computing_in(precision: str, loss: Loss) -> Loss:
    """Returns `loss` with the weights cast to `precision`, as Keras does only inside a layer."""
    if precision == "float32":
        return loss

    class Casting(keras.Layer):
        def call(self, batch: Batch, model: WordModel) -> tf.Tensor:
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
