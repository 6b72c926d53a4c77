"""The gradient of a batch, summed over micro-batches that run one after another."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from rtezoo.ops.sequences import Pairs
from rtezoo.tasks.objective import Batch
from rtezoo.training.loop.optimizers import Gradient

Differentiate = Callable[[Callable[[], tf.Tensor]], tuple[tf.Tensor, list[Gradient]]]
"""Returns what a function gives, and its gradient for each variable, of a known shape."""


def by_units(
    differentiate: Differentiate, loss: Callable[[Batch], tf.Tensor], batch: Batch, cuts: tf.Tensor
) -> tuple[tf.Tensor, list[Gradient]]:
    """Returns the loss of the rows from the first of `cuts` to the last, and its gradients."""
    return _summed(lambda rows: differentiate(lambda: loss(_rows(batch, rows))), cuts)


def by_pairs(
    differentiate: Differentiate,
    outputs: Callable[[Batch], tf.Tensor],
    loss: Callable[[tf.Tensor, Batch], tf.Tensor],
    batch: Batch,
    cuts: tf.Tensor,
    seeds: Sequence[tf.Variable],
) -> tuple[tf.Tensor, list[Gradient]]:
    """Does the same where `cuts` fall inside units, whose `loss` needs all their pairs' `outputs`.

    This is gradient caching. One pass finds the outputs, and from them the loss's gradient for
    each. A second pass, with the same dropout, takes those back through the network.
    """
    batch, cuts = _rows(batch, slice(cuts[0], cuts[-1])), cuts - cuts[0]
    states = [seed.read_value() for seed in seeds]
    found = _folded(
        lambda rows: outputs(_rows(batch, rows)),
        lambda spec: tf.zeros([0, *spec.shape[1:]]),
        lambda before, new: tf.concat([before, new], 0),
        cuts,
    )
    for seed, state in zip(seeds, states, strict=True):
        seed.assign(state)
    with tf.GradientTape() as tape:
        tape.watch(found)
        total = loss(found, batch)
    d_found = tf.convert_to_tensor(tape.gradient(total, found))

    def through_network(rows: slice) -> tuple[tf.Tensor, list[Gradient]]:
        return differentiate(lambda: tf.reduce_sum(outputs(_rows(batch, rows)) * d_found[rows]))

    with tf.control_dependencies([d_found]):  # Or the two passes might hold memory at once.
        cuts = tf.identity(cuts)
    return total, _summed(through_network, cuts)[1]


def merged(gradient: tf.IndexedSlices) -> tf.IndexedSlices:
    """Sums the repeated rows of a table's gradient."""
    rows, place = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, place, tf.size(rows))
    return tf.IndexedSlices(values, rows, gradient.dense_shape)


def _summed(function: Callable[[slice], Any], cuts: tf.Tensor) -> Any:
    """A table's gradient stays sparse, so that the optimizer leaves its other rows alone."""

    def zero(like: Gradient) -> Gradient:
        if not isinstance(like, tf.IndexedSlices):
            return tf.zeros(like.shape, like.dtype)
        values = tf.zeros([0, *like.values.shape[1:]], like.dtype)
        return tf.IndexedSlices(values, tf.zeros([0], like.indices.dtype))

    def add(total: Gradient, new: Gradient) -> Gradient:
        if not isinstance(total, tf.IndexedSlices):
            return total + new
        values = tf.concat([total.values, new.values], 0)
        rows = tf.concat([total.indices, new.indices], 0)
        return merged(tf.IndexedSlices(values, rows))

    return _folded(function, zero, add, cuts)


def _folded(
    function: Callable[[slice], Any],
    zero: Callable[[Any], Any],
    join: Callable[[Any, Any], Any],
    cuts: tf.Tensor,
) -> Any:
    """Joins, part by part, what `function` makes of each micro-batch. It is traced only once."""
    traced = tf.function(lambda start, stop: function(slice(start, stop)), autograph=False)
    concrete = traced.get_concrete_function(*[tf.TensorSpec([], tf.int32)] * 2)
    like = concrete.structured_outputs

    def body(n: tf.Tensor, so_far: Any) -> tuple[tf.Tensor, Any]:
        return n + 1, tf.nest.map_structure(join, so_far, concrete(cuts[n], cuts[n + 1]))

    return tf.while_loop(
        lambda n, _: n < tf.size(cuts) - 1,
        body,
        (0, tf.nest.map_structure(zero, like)),
        shape_invariants=(tf.TensorShape([]), tf.nest.map_structure(_shape, like)),
        parallel_iterations=1,
    )[1]


def _shape(part: Gradient) -> tf.TensorShape:
    return part.values.shape if isinstance(part, tf.IndexedSlices) else part.shape


def _rows(batch: Batch, rows: slice) -> Batch:
    """Returns these rows, with only their own sentences."""
    sentences, first, second = batch.pairs
    distinct, index = tf.unique(tf.concat([first[rows], second[rows]], 0))
    pairs = Pairs(sentences.take(distinct), *tf.split(index, 2))
    return Batch(pairs, batch.targets[rows], batch.size, batch.teacher[rows])
