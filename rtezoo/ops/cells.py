"""LSTM and GRU steps for the packed scan, on Keras's weight layout.

`x` is the input's projection, with the biases. `d_name` is the loss's gradient with respect to
`name`.
"""

from typing import NamedTuple

import tensorflow as tf

from rtezoo.ops.loops import Tensors
from rtezoo.ops.scan import StepGradients
from rtezoo.ops.sequences import dots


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

    def step_back(self, d_state: Tensors, saved: Tensors) -> StepGradients:
        h, *gates = saved
        d_z, d_c = lstm_gates_back(d_state, gates)
        return StepGradients(d_z, (d_z @ self.kernel.transposed, d_c), (h,))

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

    def step_back(self, d_state: Tensors, saved: Tensors) -> StepGradients:
        (d_h,) = d_state
        h, z, r, g, h_g = saved
        d_kept = d_h * z
        d_g = through_tanh(g, d_h - d_kept)
        d_z, d_r = through_sigmoid(z, d_h * (h - g)), through_sigmoid(r, d_g * h_g)
        d_product = tf.concat([d_z, d_r, d_g * r], axis=1)
        d_h = d_kept + d_product @ self.kernel.transposed
        return StepGradients(tf.concat([d_z, d_r, d_g], axis=1), (d_h,), (h, d_product))

    def weight_gradients(self, d_x: tf.Tensor, terms: Tensors) -> Tensors:
        h, d_product = terms
        d_bias = tf.raw_ops.BiasAddGrad(out_backprop=d_product)[2 * h.shape[1] :]
        return tf.matmul(h, d_product, transpose_a=True), d_bias


class ResetBeforeGRUCell(NamedTuple):
    """State (h,). The reset gate f acts before the product.

    x holds the input's share of z, f and g, with their biases.
    """

    gates: Kernel
    candidate: Kernel

    @property
    def weights(self) -> Tensors:
        return self.gates.matrix, self.candidate.matrix

    def step(self, x: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
        (h,) = state
        x_gates, x_g = tf.split(x, [2 * h.shape[1], h.shape[1]], axis=1)
        z, f = tf.split(tf.sigmoid(x_gates + h @ self.gates.matrix), 2, axis=1)
        kept = f * h
        g = tf.tanh(x_g + kept @ self.candidate.matrix)
        return (h + z * (g - h),), (h, z, f, g, kept)

    def step_back(self, d_state: Tensors, saved: Tensors) -> StepGradients:
        (d_h,) = d_state
        h, z, f, g, kept = saved
        d_new = d_h * z
        d_g = through_tanh(g, d_new)
        d_kept = d_g @ self.candidate.transposed
        d_gates = tf.concat([through_sigmoid(z, d_h * (g - h)), through_sigmoid(f, d_kept * h)], 1)
        d_h += d_kept * f - d_new + d_gates @ self.gates.transposed
        return StepGradients(tf.concat([d_gates, d_g], axis=1), (d_h,), (h, kept))

    def weight_gradients(self, d_x: tf.Tensor, terms: Tensors) -> Tensors:
        h, kept = terms
        d_gates, d_g = tf.split(d_x, [2 * h.shape[1], h.shape[1]], axis=1)
        return tf.matmul(h, d_gates, transpose_a=True), tf.matmul(kept, d_g, transpose_a=True)


class ContextCell(NamedTuple):
    """State (h, α). x holds W x, a key and an offset; the GRU reads α = σ(keyᵀh + offset) of it."""

    gru: ResetBeforeGRUCell
    bias: tf.Tensor

    @property
    def weights(self) -> Tensors:
        return *self.gru.weights, self.bias

    def step(self, x: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
        h = state[0]
        projected, key, offset = tf.split(x, [3 * h.shape[1], h.shape[1], 1], axis=1)
        alpha = tf.sigmoid(dots(key, h) + offset)
        (next_h,), saved = self.gru.step(tf.nn.bias_add(alpha * projected, self.bias), [h])
        return (next_h, alpha), (projected, key, alpha, *saved)

    def step_back(self, d_state: Tensors, saved: Tensors) -> StepGradients:
        d_h, d_alpha = d_state
        projected, key, alpha, *saved = saved
        d_read, (d_h,), (h, kept), _ = self.gru.step_back([d_h], saved)
        d_score = through_sigmoid(alpha, d_alpha + dots(d_read, projected))
        d_x = tf.concat([alpha * d_read, d_score * h, d_score], axis=1)
        return StepGradients(d_x, (d_h + d_score * key, tf.zeros_like(alpha)), (d_read, h, kept))

    def weight_gradients(self, d_x: tf.Tensor, terms: Tensors) -> Tensors:
        d_read, *terms = terms
        return *self.gru.weight_gradients(d_read, terms), tf.reduce_sum(d_read, axis=0)
