"""The packed scan: one loop that runs any recurrent cell and does no work on padding.

Sentences are ordered longest first, so the ones still running at step t are the first
`sizes[t]` rows of the state. A cell states one step and its derivative. The scan keeps what the
derivative needs, and leaves each weight's gradient to one large product after the loop, where
automatic differentiation would do a small one at every step.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import tensorflow as tf

from rtezoo.ops.loops import Record, Tensors, loop
from rtezoo.ops.sequences import Sequences, Words, sum_by


class StepGradients(NamedTuple):
    """The derivative of one step.

    Attributes:
        d_x, d_state: The gradients of its input and of the state before it.
        terms: Rows to keep for `Cell.weight_gradients`.
        sums: Its share of the gradients of the cell's last weights, over their leading rows.
    """

    d_x: tf.Tensor
    d_state: Tensors
    terms: Tensors
    sums: Tensors = ()


class Cell(Protocol):
    """One step of a recurrence over the live rows, with its derivative."""

    @property
    def weights(self) -> Tensors:
        """Every tensor, besides input and state, that a step reads and a gradient flows to."""

    def step(self, x: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
        """Returns the next state, and what `step_back` needs."""

    def step_back(self, d_state: Tensors, saved: Tensors) -> StepGradients:
        """Takes the gradient of the next state back through one step."""

    def weight_gradients(self, d_x: tf.Tensor, terms: Tensors) -> Tensors:
        """Returns the gradients of the first `weights`, from every step's rows joined."""


class Packing(NamedTuple):
    """The order in which a scan visits the tokens of a batch.

    Attributes:
        order: The sentences, longest first.
        sizes: How many sentences are running at each step.
        slots: For each token, its place when the steps are laid end to end.
    """

    order: tf.Tensor
    sizes: tf.Tensor
    slots: tf.Tensor

    @classmethod
    def of(cls, tokens: Sequences, reverse: bool = False) -> "Packing":
        lengths, order = tf.math.top_k(tokens.lengths, tf.size(tokens.lengths))
        # An empty batch takes one step over no rows, which gives its outputs their shape.
        steps = tf.range(tf.maximum(tf.reduce_max(lengths), 1))
        sizes = tf.raw_ops.LowerBound(sorted_inputs=[-lengths], values=[-steps])[0]
        step = tokens.positions
        if reverse:
            step = tokens.spread(tokens.lengths) - 1 - step
        rank = tokens.spread(tf.math.invert_permutation(order))
        return cls(order, sizes, tf.gather(tf.cumsum(sizes, exclusive=True), step) + rank)

    def by_step(self, per_token: tf.Tensor) -> Record:
        """Deals one integer per token out to the steps that read them."""
        packed = tf.gather(per_token, tf.math.invert_permutation(self.slots))
        return Record.split(packed, self.sizes)


def scan(
    cell: Cell,
    inputs: Words,
    packing: Packing,
    initial: Tensors,
    *,
    emit: int = 1,
    training: bool = False,
) -> list[Sequences]:
    """Runs `cell` along each sentence.

    Args:
        cell: The recurrence.
        inputs: What the cell reads at each token, already projected.
        packing: The order of the visit.
        initial: The state before the first step, each part `(sentences, width)`. Outside training
            it may be `(1, width)`, which all share, so that its products are done once.
        emit: How many parts of the state, from the first, to return.
        training: Whether to attach the cell's own derivative. Without it the graph is plain
            TensorFlow, which a SavedModel can hold, and is still differentiable.

    Returns:
        Those parts of the state after each token.
    """
    words = packing.by_step(inputs.tokens.values)

    def forward(table: tf.Tensor, initial: Tensors) -> tuple[Tensors, list[Record]]:
        def step(t: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
            index = words.read(t)
            live = tf.size(index)
            state, saved = cell.step(tf.gather(table, index), [part[:live] for part in state])
            return state, [*state[:emit], *(saved if training else ())]

        start = [part if part.shape[0] == 1 else tf.gather(part, packing.order) for part in initial]
        _, records = loop(step, start, tf.size(packing.sizes))
        return [tf.gather(r.joined(), packing.slots) for r in records[:emit]], records[emit:]

    @tf.custom_gradient
    def with_derivative(table: tf.Tensor, *rest: tf.Tensor) -> tuple[Tensors, Callable]:
        outputs, saved = forward(table, rest[: len(initial)])

        def derivative(*d_outputs: tf.Tensor) -> Tensors:
            d_x, d_initial, terms, sums = _backward(cell, packing, initial, saved, d_outputs)
            d_table = sum_by(d_x, words.joined(), tf.shape(table)[0])
            return [d_table, *d_initial, *cell.weight_gradients(d_x, terms), *sums]

        return outputs, derivative

    if training:
        outputs = with_derivative(inputs.table, *initial, *cell.weights)
    else:
        outputs, _ = forward(inputs.table, initial)
    return [inputs.tokens.like(values) for values in outputs]


def _backward(
    cell: Cell,
    packing: Packing,
    initial: Tensors,
    saved: Sequence[Record],
    d_outputs: Tensors,
) -> StepGradients:
    """Returns the derivative of all steps: their rows joined, and their sums added up."""
    tokens, parts = packing.by_step(tf.range(tf.size(packing.slots))), len(initial)
    d_outputs = [tf.convert_to_tensor(d) for d in d_outputs]  # A gather sends IndexedSlices.

    def step(t: tf.Tensor, carried: Tensors) -> tuple[Tensors, Tensors]:
        index = tokens.read(t)
        d_state = [_grown(d, tf.size(index)) for d in carried[:parts]]
        for part, d_output in enumerate(d_outputs):
            d_state[part] += tf.gather(d_output, index)
        d_x, d_before, terms, shares = cell.step_back(d_state, [r.read(t) for r in saved])
        sums = list(shares)
        for number, so_far in enumerate(carried[parts:]):
            sums[number] += _grown(so_far, tf.shape(sums[number])[0])
        return [*d_before, *sums], [d_x, *terms]

    nothing = [part[:0] for part in initial]
    carried, records = loop(step, nothing, tf.size(packing.sizes), backwards=True)
    d_x, *terms = (record.joined() for record in records)
    rank = tf.math.invert_permutation(packing.order)
    return StepGradients(d_x, [tf.gather(d, rank) for d in carried[:parts]], terms, carried[parts:])


def _grown(matrix: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Adds zero rows, for the sentences that join as a scan goes back in time."""
    return tf.pad(matrix, [[0, rows - tf.shape(matrix)[0]], [0, 0]])
