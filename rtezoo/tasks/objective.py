"""What the gradient loop minimises. Of a task, only its objective needs TensorFlow."""

import abc
from typing import Any, NamedTuple

import tensorflow as tf

from rtezoo.data.examples import Examples
from rtezoo.ops.sequences import Pairs


class Batch(NamedTuple):
    """A part of a step. `size` counts the units of the whole step.

    `targets` and `teacher` are as in `Examples`, but with no teacher the second has no columns.
    """

    pairs: Pairs
    targets: tf.Tensor
    size: tf.Tensor
    teacher: tf.Tensor


class Objective(abc.ABC):
    """A loss for the training `examples`, under the training `options`.

    It has two halves, so that a unit's pairs need not all be in memory at once.
    """

    def __init__(self, examples: Examples, options: Any) -> None:
        self.options, self.has_teacher = options, examples.teacher is not None

    def __call__(self, model: Any, batch: Batch) -> tf.Tensor:
        return self.from_outputs(self.pair_outputs(model, batch), batch)

    @abc.abstractmethod
    def pair_outputs(self, model: Any, batch: Batch) -> tf.Tensor:
        """Returns all that the loss needs of the network, in float32, `(pairs, ...)`."""

    @abc.abstractmethod
    def from_outputs(self, outputs: tf.Tensor, batch: Batch) -> tf.Tensor:
        """Returns the loss of each of the batch's units."""

    def log_metrics(self, model: Any, dev: Examples) -> dict[str, float]:
        """Returns anything that an epoch should record beside its dev score."""
        return {}

    def mix(
        self, hard: tf.Tensor, has_label: tf.Tensor, soft: tf.Tensor, has_soft_label: tf.Tensor
    ) -> tf.Tensor:
        """Gives the teacher its share of each unit that has both losses, and all of any other."""
        share = tf.where(has_soft_label, tf.where(has_label, self.options.teacher_weight, 1.0), 0.0)
        return (1 - share) * hard + share * soft
