"""The rankers' GRU, whose reset gate acts before the product, and which a question can steer.

    z, f = σ(W_x x + W_h h + b)
    g    = tanh(W_xh x + W_hh (f ⊙ h) + b)
    h'   = (1 − z) ⊙ h + z ⊙ g

cuDNN has no such form, so it runs on the packed scan on any device. `d_name` is the loss's
gradient with respect to `name`.
"""

from typing import NamedTuple

import tensorflow as tf

from rtezoo.layers.base import Layer, affine, unit_norm
from rtezoo.ops.cells import Kernel, through_sigmoid, through_tanh
from rtezoo.ops.loops import Tensors
from rtezoo.ops.scan import Back, Packing, scan
from rtezoo.ops.sequences import GroupedTokens, Sequences, Words, dots


class GatedCell(NamedTuple):
    """State (h,). x holds the input's share of z, f and g, with their biases."""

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

    def step_back(self, d_state: Tensors, saved: Tensors) -> Back:
        (d_h,) = d_state
        h, z, f, g, kept = saved
        d_new = d_h * z
        d_g = through_tanh(g, d_new)
        d_kept = d_g @ self.candidate.transposed
        d_gates = tf.concat([through_sigmoid(z, d_h * (g - h)), through_sigmoid(f, d_kept * h)], 1)
        d_h += d_kept * f - d_new + d_gates @ self.gates.transposed
        return Back(tf.concat([d_gates, d_g], axis=1), (d_h,), (h, kept))

    def weight_gradients(self, d_x: tf.Tensor, terms: Tensors) -> Tensors:
        h, kept = terms
        d_gates, d_g = tf.split(d_x, [2 * h.shape[1], h.shape[1]], axis=1)
        return tf.matmul(h, d_gates, transpose_a=True), tf.matmul(kept, d_g, transpose_a=True)


class ContextCell(NamedTuple):
    """State (h, α). x holds W x, a key and an offset; the GRU reads α = σ(keyᵀh + offset) of it."""

    gru: GatedCell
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

    def step_back(self, d_state: Tensors, saved: Tensors) -> Back:
        d_h, d_alpha = d_state
        projected, key, alpha, *saved = saved
        d_read, (d_h,), (h, kept), _ = self.gru.step_back([d_h], saved)
        d_score = through_sigmoid(alpha, d_alpha + dots(d_read, projected))
        d_x = tf.concat([alpha * d_read, d_score * h, d_score], axis=1)
        return Back(d_x, (d_h + d_score * key, tf.zeros_like(alpha)), (d_read, h, kept))

    def weight_gradients(self, d_x: tf.Tensor, terms: Tensors) -> Tensors:
        d_read, *terms = terms
        return *self.gru.weight_gradients(d_read, terms), tf.reduce_sum(d_read, axis=0)


class SteeredGRU(Layer):
    """Reads each sentence in one direction.

    Call arguments:
        words: The sentences, `inputs` wide.
        owned: Their words by the question that steers them, for one of:
        scale: `(entries, 1)`: the GRU reads this much of each word.
        shift: `(questions, 2 * units)`: added inside z and f.

    Returns:
        The state at each token, `units` wide.
    """

    def __init__(self, inputs: int, units: int, reverse: bool = False) -> None:
        super().__init__()
        self.width, self.reverse = units, reverse
        self.kernel = self.add_weight((inputs, 3 * units), unit_norm(3), name="kernel")
        self.gate_kernel = self.add_weight((units, 2 * units), unit_norm(2), name="gate_kernel")
        self.candidate_kernel = self.add_weight((units, units), unit_norm(), name="state_kernel")
        self.bias = self.add_weight((3 * units,), "zeros", name="bias")

    def call(
        self,
        words: Words,
        owned: GroupedTokens | None = None,
        scale: tf.Tensor | None = None,
        shift: tf.Tensor | None = None,
        training: bool = False,
    ) -> Sequences:
        if owned is None:
            inputs = words.like(affine(words.table, self.kernel, self.bias))
        else:
            x = tf.gather(words.table @ self.kernel, owned.word)
            if scale is not None:
                x = tf.nn.bias_add(scale * x, self.bias)
            else:
                x += tf.gather(tf.pad(shift, [[0, 0], [0, self.width]]) + self.bias, owned.owner)
            inputs = Words(x, owned.tokens)
        packing, zeros = self._start(words)
        return scan(self._cell(), inputs, packing, [zeros], training=training)[0]

    def read_in_context(
        self,
        words: Words,
        owned: GroupedTokens,
        m_hc: tf.Tensor,
        offsets: tf.Tensor,
        training: bool,
    ) -> list[Sequences]:
        """Returns the states, and each token's α = σ(xᵀ M_hc h + its entry's offset)."""
        x = tf.gather(words.table @ tf.concat([self.kernel, m_hc], axis=1), owned.word)
        inputs = Words(tf.concat([x, offsets], axis=1), owned.tokens)
        cell = ContextCell(self._cell(), tf.convert_to_tensor(self.bias))
        packing, zeros = self._start(words)
        return scan(cell, inputs, packing, [zeros, zeros[:, :1]], emit=2, training=training)

    def _cell(self) -> GatedCell:
        return GatedCell(Kernel(self.gate_kernel), Kernel(self.candidate_kernel))

    def _start(self, words: Words) -> tuple[Packing, tf.Tensor]:
        zeros = tf.zeros([tf.size(words.tokens.lengths), self.width], self.compute_dtype)
        return Packing.of(words.tokens, self.reverse), zeros
