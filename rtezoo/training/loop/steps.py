"""One gradient step over all replicas."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from rtezoo.config import Training
from rtezoo.models.base import NeuralModel
from rtezoo.ops.paths import current_path, use_path
from rtezoo.tasks.objective import Batch, Objective
from rtezoo.training.loop import accumulation
from rtezoo.training.loop.budget import Plan
from rtezoo.training.loop.optimizers import OPTIMIZERS, Gradient, descend
from rtezoo.training.loop.precision import computing_in

_SEEDS_APART = 1_000_003


class Outcome(NamedTuple):
    """A step's mean loss, and how many replicas overflowed, and were asked to stop."""

    loss: float
    overflowed: float
    stopping: float


class Stepper:
    """Updates `model`, which was built in the scope of `strategy`."""

    def __init__(
        self,
        model: NeuralModel,
        objective: Objective,
        options: Training,
        strategy: tf.distribute.Strategy,
    ) -> None:
        self.model, self.objective, self.options = model, objective, options
        self.strategy, self.loss = strategy, computing_in(options.precision, objective)
        self.is_scaled = options.precision == "mixed_float16"
        self._steps_in_parts: dict[bool, Any] = {}  # Traced only if a step needs them.
        self.variables = [weight.value for weight in model.trainable_weights]
        self.seeds = [v.value for v in model.variables if v.name == "seed_generator_state"]
        self.path = current_path()  # Replicas are traced in threads of their own.
        with strategy.scope():
            self.optimizer = OPTIMIZERS[options.optimizer](self.variables)

    def __call__(
        self,
        batches: Iterator[Sequence[Batch]],
        rate: float,
        step: int,
        scale: float,
        stop: bool,
        in_parts: tuple[Batch, Plan] | None = None,
    ) -> Outcome:
        """Takes step number `step`, from 1. `scale` is the factor on a float16 loss.

        `in_parts` takes the place of the next of `batches`: the whole step, and how to cut it.
        """
        settings = tf.constant(np.array([rate, step, scale, stop], np.float32))
        if in_parts is None:
            return Outcome(*self._step(batches, settings).numpy().tolist())
        next(batches)
        batch, plan = in_parts
        given = (
            batch,
            tf.constant(plan.cuts, tf.int32),
            tf.constant(plan.firsts, tf.int32),
            settings,
        )
        if plan.cuts_units not in self._steps_in_parts:
            take = functools.partial(self._step_in_parts, plan.cuts_units)
            specs = tf.nest.map_structure(_of_any_length, given)
            self._steps_in_parts[plan.cuts_units] = tf.function(take, specs, autograph=False)
        return Outcome(*self._steps_in_parts[plan.cuts_units](*given).numpy().tolist())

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
        def loss() -> tf.Tensor:
            return tf.add_n([self._share_of_loss(batch) for batch in parallel_batches])

        return self._update(*self._differentiate(settings, loss), settings)

    def _step_in_parts(
        self,
        cuts_units: bool,
        batch: Batch,
        cuts: tf.Tensor,
        firsts: tf.Tensor,
        settings: tf.Tensor,
    ) -> tf.Tensor:
        def differentiate(loss: Callable[[], tf.Tensor]) -> tuple[tf.Tensor, list[Gradient]]:
            value, gradients = self._differentiate(settings, loss)
            return value, [*map(_shaped, gradients, self.variables)]

        def loss_of(outputs: tf.Tensor, batch: Batch) -> tf.Tensor:
            return _share(self.objective.from_outputs(outputs, batch), batch)

        def outputs_of(batch: Batch) -> tf.Tensor:
            outputs = computing_in(self.options.precision, self.objective.pair_outputs)
            with use_path(self.path):
                return outputs(self.model, batch)

        @tf.autograph.experimental.do_not_convert
        def replica_step() -> tf.Tensor:
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            own = batch, cuts[firsts[replica] : firsts[replica + 1] + 1]
            if cuts_units:
                found = accumulation.by_pairs(differentiate, outputs_of, loss_of, *own, self.seeds)
            else:
                found = accumulation.by_units(differentiate, self._share_of_loss, *own)
            return self._update(*found, settings)

        return self.strategy.reduce("sum", self.strategy.run(replica_step), axis=None)

    def _differentiate(
        self, settings: tf.Tensor, loss: Callable[[], tf.Tensor]
    ) -> tuple[tf.Tensor, list[Gradient]]:
        with use_path(self.path), tf.GradientTape() as tape:
            value = loss()
        return value, tape.gradient(value, self.variables, settings[2] if self.is_scaled else None)

    def _update(self, loss: tf.Tensor, gradients: list[Gradient], settings: tf.Tensor) -> tf.Tensor:
        """Sums the replicas' gradients, and applies them. Returns this replica's `Outcome`."""
        rate, step, scale, stop = tf.unstack(settings, 4)
        gradients = tf.distribute.get_replica_context().all_reduce("sum", gradients)
        overflowed = tf.constant(False)
        if self.is_scaled:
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
        return _share(self.loss(self.model, batch), batch)

    def _complete(self, gradient: Gradient, variable: tf.Variable) -> Gradient:
        """Sums a table's repeated rows, or adds the L2 term to any other weight's gradient."""
        if isinstance(gradient, tf.IndexedSlices):
            return accumulation.merged(gradient)
        return gradient + self.options.l2 * variable if self.options.l2 else gradient


def _share(losses: tf.Tensor, batch: Batch) -> tf.Tensor:
    """Returns what these units add to the mean loss of their step."""
    return tf.reduce_sum(losses) / tf.cast(batch.size, tf.float32)


def _of_any_length(tensor: tf.Tensor) -> tf.TensorSpec:
    return tf.TensorSpec([None, *tensor.shape[1:]] if tensor.shape.rank else [], tensor.dtype)


def _shaped(gradient: Gradient, variable: tf.Variable) -> Gradient:
    if isinstance(gradient, tf.IndexedSlices):
        values = tf.ensure_shape(gradient.values, [None, *variable.shape[1:]])
        return tf.IndexedSlices(values, tf.ensure_shape(gradient.indices, [None]))
    return tf.ensure_shape(gradient, variable.shape)


def _unscaled(gradient: Gradient, scale: tf.Tensor, overflowed: tf.Tensor) -> Gradient:
    """A step that overflowed counts as one without a gradient."""
    if isinstance(gradient, tf.IndexedSlices):
        values = _unscaled(gradient.values, scale, overflowed)
        return tf.IndexedSlices(values, gradient.indices, gradient.dense_shape)
    return tf.where(overflowed, 0.0, gradient / scale)
