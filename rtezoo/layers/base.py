"""What all layers share: they are told their input width, so their weights exist at once."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from rtezoo.ops.products import affine


class Layer(keras.layers.Layer):
    """A layer that makes its weights in its constructor."""

    def __init__(self, dtype: str | None = None) -> None:
        super().__init__(dtype=dtype)
        self.built = True


class Dense(keras.layers.Dense):
    """Also takes `Sequences`, `Words` or `Shared` vectors, and then returns the same kind."""

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        apply = super().__call__
        if hasattr(inputs, "map"):
            return inputs.map(lambda rows: apply(rows, *args, **kwargs))
        return apply(inputs, *args, **kwargs)

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        outputs = affine(inputs, self.kernel, self.bias) if self.use_bias else inputs @ self.kernel
        return self.activation(outputs)


def dense(
    inputs: int,
    outputs: int,
    activation: str | None = None,
    *,
    bias: bool = True,
    start: Any = "glorot_uniform",
) -> Dense:
    """Returns a built `Dense` layer."""
    layer = Dense(outputs, activation, use_bias=bias, kernel_initializer=start)
    layer.build((None, inputs))
    return layer


def unit_norm(blocks: int = 1) -> Callable[..., np.ndarray]:
    """Returns an initializer of `blocks` matrices side by side, each of spectral norm 1."""

    def initialize(shape: tuple[int, int], dtype: str | None = None) -> np.ndarray:
        parts = np.split(np.random.standard_normal(shape), blocks, axis=1)
        return np.hstack([part / np.linalg.norm(part, 2) for part in parts]).astype(dtype)

    return initialize


@contextlib.contextmanager
def dtype_policy(name: str) -> Iterator[None]:
    """Gives the layers that are made meanwhile this Keras policy."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
