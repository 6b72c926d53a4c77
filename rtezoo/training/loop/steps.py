"""One gradient step over all replicas."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rtezoo.config import Training
from rtezoo.models.words import WordModel
from rtezoo.ops.paths import current_path, use_path
from rtezoo.tasks.objective import Batch
from rtezoo.training.loop.optimizers import OPTIMIZERS, Gradient, descend

Loss = Callable[[WordModel, Batch], tf.Tensor]

_SEEDS_APART = 1_000_003


class Outcome(NamedTuple):
    """A step's mean loss, and how many replicas overflowed, and were asked to stop."""

    loss: float
    overflowed: float
    stopping: float


class Stepper:
    """Updates `model`, which was built in the scope of `strategy`."""

    def __init__(
        self, model: WordModel, loss: Loss, options: Training, strategy: tf.distribute.Strategy
    ) -> None:
        self.model, self.loss, self.options, self.strategy = model, loss, options, strategy
        self.variables = [weight.value for weight in model.trainable_weights]
        self.seeds = [v.value for v in model.variables if v.name == "seed_generator_state"]
        self.path = current_path()  # Replicas are traced in threads of their own.
        with strategy.scope():
            self.optimizer = OPTIMIZERS[options.optimizer](self.variables)

    def __call__(
        self, batches: Iterator[Sequence[Batch]], rate: float, step: int, scale: float, stop: bool
    ) -> Outcome:
        """Takes step number `step`, from 1. `scale` is the factor on a float16 loss."""
        settings = tf.constant(np.array([rate, step, scale, stop], np.float32))
        return Outcome(*self._step(batches, settings).numpy().tolist())

    def part_seeds(self) -> None:
        """Gives each replica its own dropout, where Keras would give all the first one's."""

        @tf.autograph.experimental.do_not_convert
        def part() -> None:
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            for seed in self.seeds:
                seed.assign_add(tf.cast(replica, seed.dtype) * [_SEEDS_APART, 0])

        if self.strategy.num_replicas_in_sync > 1:
            tf.function(lambda: self.strategy.run(part), autograph=False)()

    @tf.function(autograph=False)
    def _step(self, batches: Iterator[Sequence[Batch]], settings: tf.Tensor) -> tf.Tensor:
        outcomes = self.strategy.run(self._replica_step, args=(next(batches), settings))
        return self.strategy.reduce("sum", outcomes, axis=None)

    @tf.autograph.experimental.do_not_convert
    def _replica_step(self, parallel_batches: Sequence[Batch], settings: tf.Tensor) -> tf.Tensor:
        rate, step, scale, stop = tf.unstack(settings, 4)
        is_scaled = self.options.precision == "mixed_float16"
        with use_path(self.path), tf.GradientTape() as tape:
            loss = tf.add_n([self._share_of_loss(batch) for batch in parallel_batches])
        gradients = tape.gradient(loss, self.variables, scale if is_scaled else None)
        gradients = tf.distribute.get_replica_context().all_reduce("sum", gradients)
        overflowed = tf.constant(False)
        if is_scaled:
            overflowed = ~tf.math.is_finite(tf.linalg.global_norm(gradients))
            gradients = [_unscaled(gradient, scale, overflowed) for gradient in gradients]
        gradients = [self._complete(*pair) for pair in zip(gradients, self.variables, strict=True)]
        if self.options.clip_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self.options.clip_norm)
        if self.options.weight_decay:
            share = rate * (self.options.weight_decay / self.options.learning_rate)
            for weight, variable in zip(self.model.trainable_weights, self.variables, strict=True):
                if "kernel" in weight.name:
                    descend(variable, share, variable.read_value())
        self.optimizer.apply(gradients, rate, step)
        return tf.stack([loss, tf.cast(overflowed, tf.float32), stop])

    def _share_of_loss(self, batch: Batch) -> tf.Tensor:
        return tf.reduce_sum(self.loss(self.model, batch)) / tf.cast(batch.size, tf.float32)

    def _complete(self, gradient: Gradient, variable: tf.Variable) -> Gradient:
        """Sums a table's repeated rows, or adds the L2 term to any other weight's gradient."""
        if isinstance(gradient, tf.IndexedSlices):
            rows, place = tf.unique(gradient.indices)
            values = tf.math.unsorted_segment_sum(gradient.values, place, tf.size(rows))
            return tf.IndexedSlices(values, rows, gradient.dense_shape)
        return gradient + self.options.l2 * variable if self.options.l2 else gradient


def _unscaled(gradient: Gradient, scale: tf.Tensor, overflowed: tf.Tensor) -> Gradient:
    """A step that overflowed counts as one without a gradient."""
    if isinstance(gradient, tf.IndexedSlices):
        values = _unscaled(gradient.values, scale, overflowed)
        return tf.IndexedSlices(values, gradient.indices, gradient.dense_shape)
    return tf.where(overflowed, 0.0, gradient / scale)
