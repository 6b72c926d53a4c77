"""The rankers' GRU, whose reset gate acts before the product, and which a question can condition.

    z, f = σ(W_x x + W_h h + b)
    g    = tanh(W_xh x + W_hh (f ⊙ h) + b)
    h'   = (1 − z) ⊙ h + z ⊙ g

cuDNN has no such form, so it runs on the packed scan on any device.
"""

import tensorflow as tf

from rtezoo.layers.base import Layer, unit_norm
from rtezoo.ops.cells import ContextCell, Kernel, ResetBeforeGRUCell
from rtezoo.ops.products import affine
from rtezoo.ops.scan import Cell, Packing, scan
from rtezoo.ops.sequences import Sequences, Words
from rtezoo.ops.sharing import Answers, ScaledTokens, Shared


class ConditionedGRU(Layer):
    """Reads each sentence in one direction.

    Call arguments:
        words: The sentences, `inputs` wide: `Words`, or `Answers` times a weight for each token.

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

    def call(self, words: Words | ScaledTokens, training: bool = False) -> Sequences:
        if isinstance(words, ScaledTokens):
            x = tf.nn.bias_add(words.times(self.kernel), self.bias)
        else:
            x = affine(words.table, self.kernel, self.bias)
        return self._scan(self._cell(), Words(x, words.tokens), [self.width], training)[0]

    def with_gate_bias(self, answers: Answers, bias: Shared, training: bool) -> Sequences:
        """Returns the states, with each question's `bias`, `2 * units` wide, inside z and f."""
        grouped = answers.grouped
        biases = tf.pad(bias.distinct, [[0, 0], [0, self.width]]) + self.bias
        x = grouped.times(self.kernel) + tf.gather(biases, grouped.question)
        return self._scan(self._cell(), Words(x, grouped.tokens), [self.width], training)[0]

    def with_attention(
        self, answers: Answers, m_hc: tf.Tensor, offsets: Words, training: bool
    ) -> list[Sequences]:
        """Reads α_t x_t, with α_t = σ(x_tᵀ M_hc h_{t−1} + offset_t). Returns the states and α."""
        projected = answers.grouped.times(tf.concat([self.kernel, m_hc], axis=1))
        x = offsets.like(tf.concat([projected, offsets.table], axis=1))
        cell = ContextCell(self._cell(), tf.convert_to_tensor(self.bias))
        return self._scan(cell, x, [self.width, 1], training)

    def _cell(self) -> ResetBeforeGRUCell:
        return ResetBeforeGRUCell(Kernel(self.gate_kernel), Kernel(self.candidate_kernel))

    def _scan(self, cell: Cell, x: Words, widths: list[int], training: bool) -> list[Sequences]:
        """Starts from zeros, and returns each part of the state; `widths` are their sizes."""
        count = tf.size(x.tokens.lengths)
        zeros = [tf.zeros([count, width], self.compute_dtype) for width in widths]
        packing = Packing.of(x.tokens, self.reverse)
        return scan(cell, x, packing, zeros, emit=len(widths), training=training)
