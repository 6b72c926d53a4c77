"""A graph loop that records tensors of any number of rows at each step."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from rtezoo.ops.paths import current_path

Tensors = Sequence[tf.Tensor]


class Record(NamedTuple):
    """One tensor for each step, each with the type and the columns of `like`."""

    flow: tf.Tensor
    like: tf.Tensor

    @classmethod
    def empty(cls, like: tf.Tensor, steps: tf.Tensor) -> "Record":
        columns = tf.constant([-1, *like.shape[1:]])
        flow = tf.raw_ops.TensorListReserve(
            element_shape=columns, num_elements=steps, element_dtype=like.dtype
        )
        return cls(flow, like)

    @classmethod
    def split(cls, vector: tf.Tensor, sizes: tf.Tensor) -> "Record":
        lengths = tf.cast(sizes, tf.int64)
        return cls(
            tf.raw_ops.TensorListSplit(tensor=vector, element_shape=[-1], lengths=lengths), vector
        )

    def read(self, step: tf.Tensor) -> tf.Tensor:
        return self._shaped(tf.raw_ops.TensorListGetItem, index=step)

    def joined(self) -> tf.Tensor:
        return self._shaped(
            lambda **given: tf.raw_ops.TensorListConcatV2(**given)[0],
            leading_dims=tf.zeros([0], tf.int64),
        )

    def _shaped(self, op: Callable[..., tf.Tensor], **arguments: Any) -> tf.Tensor:
        columns = self.like.shape[1:]
        value = op(
            input_handle=self.flow,
            element_shape=[-1, *columns],
            element_dtype=self.like.dtype,
            **arguments,
        )
        value.set_shape([None, *columns])
        return value


def loop(
    step: Callable[[tf.Tensor, Tensors], tuple[Tensors, Tensors]],
    state: Tensors,
    steps: tf.Tensor,
    backwards: bool = False,
) -> tuple[Tensors, list[Record]]:
    """Repeats `state, values = step(t, state)`; returns the last state and each value's record."""

    def when(count: tf.Tensor) -> tf.Tensor:
        return steps - 1 - count if backwards else count

    def write(flows: Tensors, t: tf.Tensor, values: Tensors) -> Tensors:
        return [
            tf.raw_ops.TensorListSetItem(input_handle=flow, index=t, item=value)
            for flow, value in zip(flows, values, strict=True)
        ]

    def body(count: tf.Tensor, state: Tensors, flows: Tensors) -> tuple:
        state, values = step(when(count), state)
        return count + 1, list(state), write(flows, when(count), values)

    # The first step runs outside the loop, and shows what there is to record.
    start, first = step(when(0), state)

    def run() -> tuple:
        flows = write([Record.empty(value, steps).flow for value in first], when(0), first)
        shapes = [tf.TensorShape([None, *part.shape[1:]]) for part in start]
        return tf.while_loop(
            lambda count, *_: count < steps,
            body,
            (1, list(start), flows),
            shape_invariants=(tf.TensorShape([]), shapes, [tf.TensorShape([])] * len(flows)),
            parallel_iterations=1,  # Each step waits for the last, so more only adds bookkeeping.
        )

    _, state, flows = _in_one_thread(run)
    return state, [*map(Record, flows, first)]


def _in_one_thread(function: Callable[[], Any]) -> Any:
    """Runs a chain of small ops without the scheduler's bookkeeping, which saves about a tenth.

    That executor cannot span devices, so a graph that may meet a GPU does without it.
    """
    if current_path() != "packed" or tf.executing_eagerly():
        return function()
    with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
        return tf.function(function, autograph=False, experimental_attributes={"_noinline": True})()
