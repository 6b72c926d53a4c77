"""Steps for the packed scan that attend to the premise at every word of the hypothesis.

Each premise state is projected once, and a step touches only the premises of the pairs that are
still running. `d_name` is the loss's gradient with respect to `name`.
"""

from typing import NamedTuple

import tensorflow as tf

from rtezoo.ops.cells import Kernel, lstm_gates, lstm_gates_back, through_tanh
from rtezoo.ops.loops import Tensors
from rtezoo.ops.scan import StepGradients
from rtezoo.ops.sequences import Sequences, dots, softmax


class Memory(NamedTuple):
    """Additive attention: a = Σ_j softmax_j(wᵀ tanh(key_j + query)) value_j.

    The premises stand in the scan's order, so those of the running pairs are a prefix.
    """

    keys: tf.Tensor
    values: tf.Tensor
    w: tf.Tensor
    rows: tf.Tensor
    bounds: tf.Tensor  # bounds[n] is the number of tokens in the first n premises.

    @classmethod
    def of(cls, keys: Sequences, values: Sequences, w: tf.Tensor) -> "Memory":
        bounds = tf.pad(values.ends, [[1, 0]])
        return cls(keys.values, values.values, tf.convert_to_tensor(w), values.rows, bounds)

    @property
    def weights(self) -> Tensors:
        return self.keys, self.values, self.w

    def read(self, query: tf.Tensor, probe: tf.Tensor | None = None) -> tuple[tf.Tensor, Tensors]:
        """Returns a, and what to save. A `probe` adds value_jᵀ probe to each score."""
        live = self.bounds[tf.shape(query)[0]]
        rows, values = self.rows[:live], self.values[:live]
        hidden = tf.tanh(tf.gather(query, rows) + self.keys[:live])
        scores = hidden @ self.w
        if probe is not None:
            scores += dots(tf.gather(probe, rows), values)
        alpha = softmax(scores, rows)
        return tf.math.segment_sum(alpha * values, rows), (hidden, alpha)

    def read_back(
        self, d_read: tf.Tensor, saved: Tensors, probe: tf.Tensor | None = None
    ) -> tuple[Tensors, Tensors]:
        """Returns the gradients of the query and any probe, and those of `weights`' live rows."""
        hidden, alpha = saved
        live = tf.shape(alpha)[0]
        rows, values = self.rows[:live], self.values[:live]
        d_values = alpha * tf.gather(d_read, rows)
        credit = dots(d_values, values)
        d_scores = credit - alpha * tf.gather(tf.math.segment_sum(credit, rows), rows)
        d_keys = through_tanh(hidden, d_scores * tf.transpose(self.w))
        d_inputs = [tf.math.segment_sum(d_keys, rows)]
        if probe is not None:
            d_values += d_scores * tf.gather(probe, rows)
            d_inputs.append(tf.math.segment_sum(d_scores * values, rows))
        return d_inputs, (d_keys, d_values, tf.matmul(hidden, d_scores, transpose_a=True))


class WordByWordCell(NamedTuple):
    """r' = read(x + W_r r) + tanh(W_t r), where `kernel` is [W_r, W_t]."""

    kernel: Kernel
    memory: Memory

    @property
    def weights(self) -> Tensors:
        return self.kernel.matrix, *self.memory.weights

    def step(self, x: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
        (r,) = state
        query, carried = tf.split(r @ self.kernel.matrix, 2, axis=1)
        read, saved = self.memory.read(x + query)
        carried = tf.tanh(carried)
        return (read + carried,), (r, carried, *saved)

    def step_back(self, d_state: Tensors, saved: Tensors) -> StepGradients:
        (d_r,) = d_state
        r, carried, *saved = saved
        (d_query,), sums = self.memory.read_back(d_r, saved)
        d_product = tf.concat([d_query, through_tanh(carried, d_r)], axis=1)
        d_r = d_product @ self.kernel.transposed
        return StepGradients(d_query, (d_r,), (r, d_product), sums)

    def weight_gradients(self, d_x: tf.Tensor, terms: Tensors) -> Tensors:
        r, d_product = terms
        return [tf.matmul(r, d_product, transpose_a=True)]


class MatchCell(NamedTuple):
    """An LSTM step that also reads the memory.

    `x + m @ kernel` holds the query, then the four gates. `read_kernel` adds the read a to the
    gates. With `products`, x ends with the hypothesis's state h, which probes the memory, and
    `read_kernel` takes [a; a⊙h].
    """

    kernel: Kernel
    read_kernel: Kernel
    memory: Memory
    products: bool

    @property
    def weights(self) -> Tensors:
        return self.kernel.matrix, self.read_kernel.matrix, *self.memory.weights

    def step(self, x: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
        m, c = state
        d = m.shape[1]
        x, h = tf.split(x, [5 * d, d * self.products], axis=1)
        query, z = tf.split(x + m @ self.kernel.matrix, [d, 4 * d], axis=1)
        a, saved = self.memory.read(query, h if self.products else None)
        read = tf.concat([a, a * h], axis=1) if self.products else a
        state, gates = lstm_gates(z + read @ self.read_kernel.matrix, c)
        return state, (m, h, a, read, *gates, *saved)

    def step_back(self, d_state: Tensors, saved: Tensors) -> StepGradients:
        m, h, a, read, *gates, hidden, alpha = saved
        d_z, d_c = lstm_gates_back(d_state, gates)
        d_a = d_z @ self.read_kernel.transposed
        if self.products:
            d_a, d_ah = tf.split(d_a, 2, axis=1)
            (d_query, d_h), sums = self.memory.read_back(d_a + d_ah * h, (hidden, alpha), h)
            d_h += d_ah * a
        else:
            (d_query,), sums = self.memory.read_back(d_a, (hidden, alpha))
            d_h = h  # It has no columns.
        d_sum = tf.concat([d_query, d_z], axis=1)
        d_m = d_sum @ self.kernel.transposed
        return StepGradients(tf.concat([d_sum, d_h], axis=1), (d_m, d_c), (m, read), sums)

    def weight_gradients(self, d_x: tf.Tensor, terms: Tensors) -> Tensors:
        m, read = terms
        d = m.shape[1]
        return (
            tf.matmul(m, d_x[:, : 5 * d], transpose_a=True),
            tf.matmul(read, d_x[:, d : 5 * d], transpose_a=True),
        )
