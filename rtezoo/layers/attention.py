"""Recurrences that attend to the premise at every word of the hypothesis."""

import tensorflow as tf

from rtezoo.layers.base import Layer, dense
from rtezoo.ops.attention_cells import MatchCell, Memory, WordByWordCell
from rtezoo.ops.cells import Kernel
from rtezoo.ops.loops import Tensors
from rtezoo.ops.products import affine
from rtezoo.ops.scan import Cell, Packing, scan
from rtezoo.ops.sequences import Sequences, Words


class RecurrentAttention(Layer):
    """A recurrence along the hypothesis, whose cell saves its weights on the premise last."""

    def _start(self, premise: Sequences, hypothesis: Sequences) -> tuple[Cell, tf.Tensor, int]:
        """Returns the cell, its input at each word, and the number of parts of its state."""
        raise NotImplementedError

    def states(self, premise: Sequences, hypothesis: Sequences, training: bool) -> Sequences:
        packing = Packing.of(hypothesis)
        cell, x, parts = self._start(premise.take(packing.order), hypothesis)
        zeros = [tf.zeros_like(hypothesis.first())] * parts
        return scan(cell, Words.of(hypothesis.like(x)), packing, zeros, training=training)[0]

    def alignment(self, premise: Sequences, hypothesis: Sequences) -> list[list[float]]:
        """Returns, for one pair, each hypothesis word's weights on the premise."""
        cell, inputs, parts = self._start(premise, hypothesis)
        state: Tensors = [tf.zeros_like(hypothesis.first())] * parts
        weights = []
        for x in inputs:
            state, saved = cell.step(x[None], state)
            weights.append(saved[-1].numpy()[:, 0].tolist())
        return weights


class WordByWordAttention(RecurrentAttention):
    """Rocktäschel et al.'s running summary of the premise's states y_j, given the hypothesis's h_t.

        r_t = Σ_j softmax_j(wᵀ tanh(W_y y_j + W_h h_t + W_r r_{t−1})) y_j + tanh(W_t r_{t−1})

    Call arguments:
        premise, hypothesis: States, `width` wide, one sentence per pair.

    Returns:
        r_N, `(pairs, width)`.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.w_y = dense(width, width, bias=False)
        self.w_h = dense(width, width, bias=False)
        self.w = dense(width, 1, bias=False)
        self.w_r_and_w_t = self.add_weight((width, 2 * width), name="recurrent_kernel")

    def call(self, premise: Sequences, hypothesis: Sequences, training: bool = False) -> tf.Tensor:
        return self.states(premise, hypothesis, training).last()

    def _start(self, premise: Sequences, hypothesis: Sequences) -> tuple[Cell, tf.Tensor, int]:
        memory = Memory.of(self.w_y(premise), premise, self.w.kernel)
        return WordByWordCell(Kernel(self.w_r_and_w_t), memory), self.w_h(hypothesis.values), 1


class MatchLSTM(RecurrentAttention):
    """Wang and Jiang's LSTM over each hypothesis state h_k and its reading of the premise's s_j.

        a_k = Σ_j softmax_j(wᵀ tanh(W_s s_j + W_t h_k + W_m m_{k−1})) s_j
        m_k = LSTM([a_k; h_k], previous state)

    Call arguments:
        premise, hypothesis: States, `width` wide, one sentence per pair.

    Returns:
        The state m_k at each word of the hypothesis.
    """

    def __init__(self, width: int, products: bool) -> None:
        super().__init__()
        self.products = products
        self.w_s = dense(width, width, bias=False)
        self.w = dense(width, 1, bias=False)
        # The first `width` columns of these two are W_t and W_m; the rest belong to the LSTM.
        self.kernel = self.add_weight((width, 5 * width), name="kernel")
        self.recurrent_kernel = self.add_weight((width, 5 * width), name="recurrent_kernel")
        self.read_kernel = self.add_weight(((1 + products) * width, 4 * width), name="read_kernel")
        self.bias = self.add_weight((4 * width,), "zeros", name="bias")

    def call(self, premise: Sequences, hypothesis: Sequences, training: bool = False) -> Sequences:
        return self.states(premise, hypothesis, training)

    def _start(self, premise: Sequences, hypothesis: Sequences) -> tuple[Cell, tf.Tensor, int]:
        memory = Memory.of(self.w_s(premise), premise, self.w.kernel)
        cell = MatchCell(
            Kernel(self.recurrent_kernel), Kernel(self.read_kernel), memory, self.products
        )
        h = hypothesis.values
        x = affine(h, self.kernel, tf.pad(self.bias, [[self.w_s.units, 0]]))
        return cell, tf.concat([x, h], axis=1) if self.products else x, 2
