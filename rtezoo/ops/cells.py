"""LSTM and GRU steps for the packed scan, on Keras's weight layout.

`x` is the input's projection, with the biases. `d_name` is the loss's gradient with respect to
`name`.
"""

from typing import NamedTuple

import tensorflow as tf

from rtezoo.ops.loops import Tensors
from rtezoo.ops.scan import Back


def through_tanh(y: tf.Tensor, d_y: tf.Tensor) -> tf.Tensor:
    """The gradient of x, where y = tanh(x)."""
    return tf.raw_ops.TanhGrad(y=y, dy=d_y)


def through_sigmoid(y: tf.Tensor, d_y: tf.Tensor) -> tf.Tensor:
    """The gradient of x, where y = σ(x)."""
    return tf.raw_ops.SigmoidGrad(y=y, dy=d_y)


def lstm_gates(z: tf.Tensor, c: tf.Tensor) -> tuple[Tensors, Tensors]:
    """Returns the next (h, c) from the four gates' pre-activations, and what to save."""
    i, f, g, o = tf.split(z, 4, axis=1)
    i, f, g, o = tf.sigmoid(i), tf.sigmoid(f), tf.tanh(g), tf.sigmoid(o)
    next_c = f * c + i * g
    squashed = tf.tanh(next_c)
    return (o * squashed, next_c), (i, f, g, o, c, squashed)


def lstm_gates_back(d_state: Tensors, saved: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the gradients of `lstm_gates`'s two arguments."""
    d_h, d_c = d_state
    i, f, g, o, c, squashed = saved
    d_c += through_tanh(squashed, d_h * o)
    d_z = [
        through_sigmoid(i, d_c * g),
        through_sigmoid(f, d_c * c),
        through_tanh(g, d_c * i),
        through_sigmoid(o, d_h * squashed),
    ]
    return tf.concat(d_z, axis=1), d_c * f


class Kernel:
    """A matrix that a loop multiplies by. Its transpose is laid out once, not at every step."""

    def __init__(self, matrix: tf.Tensor) -> None:
        self.matrix = tf.convert_to_tensor(matrix)
        self.transposed = tf.transpose(self.matrix)


class LSTMCell(NamedTuple):
    """State (h, c). `kernel` is `(units, 4 units)`."""

    kernel: Kernel

    @property
    def weights(self) -> Tensors:
        return [self.kernel.matrix]

    def step(self, x: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
        h, c = state
        state, gates = lstm_gates(x + h @ self.kernel.matrix, c)
        return state, (h, *gates)

    def step_back(self, d_state: Tensors, saved: Tensors) -> Back:
        h, *gates = saved
        d_z, d_c = lstm_gates_back(d_state, gates)
        return Back(d_z, (d_z @ self.kernel.transposed, d_c), (h,))

    def weight_gradients(self, d_x: tf.Tensor, terms: Tensors) -> Tensors:
        (h,) = terms
        return [tf.matmul(h, d_x, transpose_a=True)]


class GRUCell(NamedTuple):
    """State (h,). The reset gate acts after the product with `kernel` and `bias`, as in cuDNN."""

    kernel: Kernel
    bias: tf.Tensor  # `(units,)`: the candidate's alone.

    @property
    def weights(self) -> Tensors:
        return self.kernel.matrix, self.bias

    def step(self, x: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
        (h,) = state
        x_z, x_r, x_g = tf.split(x, 3, axis=1)
        h_z, h_r, h_g = tf.split(h @ self.kernel.matrix, 3, axis=1)
        z, r, h_g = tf.sigmoid(x_z + h_z), tf.sigmoid(x_r + h_r), tf.nn.bias_add(h_g, self.bias)
        g = tf.tanh(x_g + r * h_g)
        return (g + z * (h - g),), (h, z, r, g, h_g)

    def step_back(self, d_state: Tensors, saved: Tensors) -> Back:
        (d_h,) = d_state
        h, z, r, g, h_g = saved
        d_kept = d_h * z
        d_g = through_tanh(g, d_h - d_kept)
        d_z, d_r = through_sigmoid(z, d_h * (h - g)), through_sigmoid(r, d_g * h_g)
        d_product = tf.concat([d_z, d_r, d_g * r], axis=1)
        d_h = d_kept + d_product @ self.kernel.transposed
        return Back(tf.concat([d_z, d_r, d_g], axis=1), (d_h,), (h, d_product))

    def weight_gradients(self, d_x: tf.Tensor, terms: Tensors) -> Tensors:
        h, d_product = terms
        d_bias = tf.raw_ops.BiasAddGrad(out_backprop=d_product)[2 * h.shape[1] :]
        return tf.matmul(h, d_product, transpose_a=True), d_bias
