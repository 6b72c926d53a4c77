"""A transformer's dense layers and normalisation, shaped so that a CPU runs each as one kernel.

In bfloat16 one pass over a product's result takes as long as the product. So each op here gives
its own gradient: TensorFlow fuses only what the gradient does not reach into.
"""

import functools
from collections.abc import Callable

import tensorflow as tf

ACTIVATIONS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "linear": lambda x: x,
    "gelu": tf.nn.gelu,
    "gelu_tanh": functools.partial(tf.nn.gelu, approximate=True),
    "relu": tf.nn.relu,
    "tanh": tf.tanh,
}
_SLOPE = 1.702  # Φ(x) is within 0.01 of σ(1.702 x).


def project(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, activation: str) -> tf.Tensor:
    """Returns f(x W + b). In bfloat16 the slope of GELU is taken from a sigmoid, to within 0.04."""
    function = ACTIVATIONS[activation]

    @tf.custom_gradient
    def fused(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, object]:
        y = function(tf.nn.bias_add(x @ kernel, bias))

        def gradients(g: tf.Tensor) -> tuple[tf.Tensor, ...]:
            if activation != "linear":  # With s = σ(k z), (z s)′ = 1 − (1 − s)(1 − k z s).
                rest = tf.sigmoid(tf.nn.bias_add((x * -_SLOPE) @ kernel, bias * -_SLOPE))
                g *= rest * (y - 1 / _SLOPE) + 1 / _SLOPE
            scale = 1 if activation == "linear" else _SLOPE
            sums = tf.fill([1, tf.shape(g)[0]], tf.constant(scale, g.dtype)) @ g
            by_x = tf.matmul(g, kernel, transpose_b=True)
            return by_x * scale, tf.matmul(x * scale, g, transpose_a=True), sums[0]

        return y, gradients

    if x.dtype == tf.bfloat16 and activation in ("linear", "gelu", "gelu_tanh"):
        return fused(*map(tf.convert_to_tensor, (x, kernel, bias)))
    return function(tf.nn.bias_add(x @ kernel, bias))


def layer_norm(x: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, epsilon: float) -> tf.Tensor:
    """Gives each row of `x` mean 0 and variance 1, then scales and shifts its columns."""

    @tf.custom_gradient
    def standardize(x: tf.Tensor) -> tuple[tf.Tensor, object]:
        centred = x - _mean(x)
        factor = tf.math.rsqrt(_mean(centred * centred) + epsilon)
        y = centred * factor
        return y, lambda g: (g - _mean(g) - y * _mean(g * y)) * factor

    wide = tf.float32 if x.dtype == tf.float16 else x.dtype  # Its squares would overflow.
    return tf.nn.bias_add(tf.cast(standardize(tf.cast(x, wide)), x.dtype) * gamma, beta)


def _mean(x: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(x, 1, keepdims=True)
