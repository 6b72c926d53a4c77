"""The one gradient loop: every neural model, on any distribution strategy."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from rtezoo.config import Descent
from rtezoo.data.batches import Batch, Batches
from rtezoo.errors import RunError
from rtezoo.layers.paths import current_path
from rtezoo.models.words import WordModel
from rtezoo.tasks import Loss
from rtezoo.training.averaging import Average
from rtezoo.training.optimizers import OPTIMIZERS, Gradient, descend
from rtezoo.training.progress import Advance, Report
from rtezoo.training.schedule import Schedule


class Trainer:
    """Takes gradient steps on `model`, which was built in the scope of `strategy`."""

    def __init__(
        self,
        model: WordModel,
        loss: Loss,
        batches: Batches,
        options: Descent,
        strategy: tf.distribute.Strategy,
    ) -> None:
        self.model, self.loss, self.batches = model, loss, batches
        self.options, self.strategy = options, strategy
        self.variables = [weight.value for weight in model.trainable_weights]
        with strategy.scope():
            self.optimizer = OPTIMIZERS[options.optimizer](self.variables)
        self.average = Average(self.variables, options.averaging * batches.steps)
        self.schedule = Schedule(options)
        self.steps = 0
        self.lanes = min(model.lanes, batches.batch_size) if current_path() == "packed" else 1

    def fit(self, watch: Callable[[], dict[str, float]], report: Report) -> list[dict[str, Any]]:
        """Trains until the schedule ends, leaves the best weights, and returns the history.

        `watch` returns what to record after an epoch, with the score to select on as "dev".
        """
        history = []
        while not self.schedule.done:
            began, rate = time.perf_counter(), self.schedule.rate(0)
            with report.epoch(self.schedule.epoch + 1) as advance:
                loss = self.run_epoch(advance)
            seconds = time.perf_counter() - began
            with self.average.applied():
                watched = watch()
                if improved := self.schedule.finish_epoch(watched["dev"]):
                    best = [variable.numpy() for variable in self.variables]
            history.append(
                {
                    "epoch": self.schedule.epoch,
                    "loss": loss,
                    **watched,
                    "learning_rate": rate,
                    "pairs_per_second": self.batches.pairs / seconds,
                }
            )
            report.finish_epoch(history[-1], improved)
        for variable, value in zip(self.variables, best, strict=True):
            variable.assign(value)
        return history

    def run_epoch(self, advance: Advance = lambda *_: None) -> float:
        """Sees each unit once, and returns the mean loss."""
        total, seen = 0.0, 0
        batches = iter(self._distributed_epoch())
        for step in range(self.batches.steps):
            self.steps += 1
            rate = self.schedule.rate(step / self.batches.steps)
            loss = float(self._step(batches, tf.constant([rate, float(self.steps)])))
            if not math.isfinite(loss):
                raise RunError(
                    f"The loss became {loss} at step {self.steps}. Lower the learning rate "
                    f"(--set=learning_rate={self.options.learning_rate / 10:g}), or set clip_norm."
                )
            self.average.update(self.steps)
            size = min(self.batches.batch_size, self.batches.size - seen)
            total, seen = total + loss * size, seen + size
            advance(seen / self.batches.size, self.batches.pairs, total / seen)
        return total / seen

    def _distributed_epoch(self) -> Any:
        def shard(context: tf.distribute.InputContext) -> tf.data.Dataset:
            local = context.num_replicas_in_sync // context.num_input_pipelines
            first = context.input_pipeline_id * local
            replicas = range(first, first + local)
            total = context.num_replicas_in_sync
            return self.batches.epoch(self.schedule.epoch, self.lanes, replicas, total)

        return self.strategy.distribute_datasets_from_function(shard)

    @tf.function(autograph=False)
    def _step(self, batches: Iterator[Sequence[Batch]], rate_and_step: tf.Tensor) -> tf.Tensor:
        losses = self.strategy.run(self._replica_step, args=(next(batches), rate_and_step))
        return self.strategy.reduce("sum", losses, axis=None)

    @tf.autograph.experimental.do_not_convert
    def _replica_step(self, lanes: Sequence[Batch], rate_and_step: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.add_n([self._share_of_loss(batch) for batch in lanes])
        gradients = tape.gradient(loss, self.variables)
        gradients = tf.distribute.get_replica_context().all_reduce("sum", gradients)
        gradients = [self._complete(*pair) for pair in zip(gradients, self.variables, strict=True)]
        if self.options.clip_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self.options.clip_norm)
        rate, step = tf.unstack(rate_and_step, 2)
        if self.options.weight_decay:
            share = rate * (self.options.weight_decay / self.options.learning_rate)
            for kernel in (w.value for w in self.model.trainable_weights if "kernel" in w.name):
                descend(kernel, share, kernel.read_value())
        self.optimizer.apply(gradients, rate, step)
        return loss

    def _share_of_loss(self, batch: Batch) -> tf.Tensor:
        losses = self.loss(self.model, batch)
        return tf.reduce_sum(losses) / tf.cast(batch.size, losses.dtype)

    def _complete(self, gradient: Gradient, variable: tf.Variable) -> Gradient:
        """Sums a table's repeated rows, or adds the L2 term to any other weight's gradient."""
        if isinstance(gradient, tf.IndexedSlices):
            rows, place = tf.unique(gradient.indices)
            values = tf.math.unsorted_segment_sum(gradient.values, place, tf.size(rows))
            return tf.IndexedSlices(values, rows, gradient.dense_shape)
        return gradient + self.options.l2 * variable if self.options.l2 else gradient
