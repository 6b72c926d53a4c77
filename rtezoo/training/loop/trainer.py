"""The one gradient loop: every neural model, on any distribution strategy."""

import dataclasses
import json
import math
import pkgutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from rtezoo import tasks
from rtezoo.config import Training
from rtezoo.data.examples import Examples
from rtezoo.errors import RunError
from rtezoo.models.base import NeuralModel
from rtezoo.models.protocols import Adapts
from rtezoo.ops.paths import current_path
from rtezoo.progress import log
from rtezoo.tasks.objective import Objective
from rtezoo.text.vocabulary import split_words
from rtezoo.training.forecast import Forecast
from rtezoo.training.loop.averaging import Average
from rtezoo.training.loop.batches import Batches
from rtezoo.training.loop.budget import Budget
from rtezoo.training.loop.checkpoints import Checkpoint, State
from rtezoo.training.loop.precision import LossScale, chosen_precision, compute_model
from rtezoo.training.loop.schedule import Schedule
from rtezoo.training.loop.steps import Stepper
from rtezoo.training.report import Advance, Report
from rtezoo.training.strategies import from_chief


@dataclass
class Tally:
    """The steps so far, the current epoch's summed loss and time, and the finished epochs."""

    steps: int = 0
    loss: float = 0.0
    seconds: float = 0.0
    history: list[dict[str, Any]] = field(default_factory=list)


class Trainer:
    """Trains `model`. Stopped at any moment, it goes on from `checkpoint` to the same end."""

    def __init__(
        self,
        model: NeuralModel,
        examples: Examples,
        options: Training,
        strategy: tf.distribute.Strategy,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        task = tasks.find(model.task)
        options = dataclasses.replace(options, precision=chosen_precision(options.precision))
        self.model, self.options, self.strategy = model, options, strategy
        self.batches = batches = Batches(
            examples,
            task.sampler(examples, options, split_words),
            model.preprocessor.ids,
            batch_size=options.batch_size,
            min_steps=options.min_steps,
            seed=options.seed,
            bucket=current_path() == "keras" or bool(model.costs.batch_tokens),
        )
        weights = sum(math.prod(weight.shape) for weight in model.trainable_weights)
        self.budget = Budget(model.costs.training, batches.lengths, options.memory_gb, weights)
        lengths = batches.lengths[np.column_stack([examples.first, examples.second])]
        for row in np.flatnonzero(model.costs.limit.exceeded(lengths)).tolist():
            raise model.costs.limit.refusal(examples.where(row), lengths[row])
        self.budget.refuse_costly(model.name, examples, batches.sampler.crosses)
        if isinstance(model, Adapts):
            model.adapt(batches.ids(np.unique(examples.second)))
        self.objective: Objective = pkgutil.resolve_name(task.objective)(examples, options)
        self.checkpoint = checkpoint or Checkpoint()
        self.step = Stepper(
            compute_model(model, strategy, options.precision), self.objective, options, strategy
        )
        self.variables = self.step.variables
        self.average = Average(self.variables, options.averaging * batches.steps)
        self.schedule, self.tally, self.scale = Schedule(options), Tally(), LossScale()
        self.best: list[np.ndarray] = []
        self.parallel_batches = (
            min(model.parallel_batches, batches.batch_size) if current_path() == "packed" else 1
        )

    def fit(
        self,
        validate: Callable[[], dict[str, float]],
        report: Report,
        forecast: Forecast | None = None,
    ) -> list[dict[str, Any]]:
        """Trains until the schedule ends, leaves the best weights, and returns the history.

        `validate` returns what to record after an epoch, with the score to select on as "dev".
        """
        if state := self.checkpoint.load(self.strategy):
            self._restore(state)
            log.info(f"Resuming after {self._place()}.")
            report.record(self.tally.history)
        elif self.options.score_start:
            self.best = self._finite(self.variables)
            self.schedule.best_score = self._agreed(validate())["dev"]
            report.start(self.schedule.best_score)
        self.step.part_seeds()
        with self.checkpoint.deferring_signals():
            while not self.schedule.done:
                with report.epoch(self.schedule.epoch + 1) as advance:
                    loss = self.run_epoch(advance, forecast)
                if loss is None:
                    break
                self._finish_epoch(loss, validate, report)
            if self.checkpoint.signal and self.checkpoint.path:
                log.info(f"Saved after {self._place()}. The same command resumes from there.")
        if not self.schedule.done:
            raise RunError(f"Stopped after {self._place()}, as a signal asked.")
        self._show(self.best)
        if not self.schedule.best_epoch:
            log.info("No epoch did better on dev, so the run keeps the weights that it began with.")
        return self.tally.history

    def run_epoch(
        self, advance: Advance = lambda *_: None, forecast: Forecast | None = None
    ) -> float | None:
        """Sees the epoch's remaining units. Returns their mean loss, or None if it must stop."""
        tally, count, size = self.tally, self.batches.steps, self.batches.size
        start = tally.steps % count
        if not start:
            tally.loss = tally.seconds = 0.0
        began = time.perf_counter() - tally.seconds
        batches = iter(self._distributed_epoch(start))
        for step in range(start, count):
            tally.steps += 1
            rate, stop = self.schedule.rate(step / count), bool(self.checkpoint.signal)
            rows, sizes = self.batches.units(step)
            plan = self.budget.plan(rows, sizes, self.strategy.num_replicas_in_sync)
            in_parts = plan and (self.batches.of_rows(plan.rows, len(sizes)), plan)
            outcome = self.step(batches, rate, tally.steps, self.scale.value, stop, in_parts)
            if not math.isfinite(outcome.loss):
                raise self._diverged(f"The loss became {outcome.loss}")
            if self.options.precision == "mixed_float16":
                self.scale.update(bool(outcome.overflowed))
            self.average.update(tally.steps)
            if forecast and forecast.is_open:
                epochs_left = self.options.epochs - tally.steps / count
                forecast.hear(self.batches.tokens(rows), round(epochs_left * self.batches.tokens()))
            before, seen = (min(n * self.batches.batch_size, size) for n in (step, step + 1))
            tally.loss += outcome.loss * (seen - before)
            tally.seconds = time.perf_counter() - began
            advance(
                seen / size, self.batches.pairs * seen / size / tally.seconds, tally.loss / seen
            )
            if seen < size and (outcome.stopping or self.checkpoint.due):
                self._save()
            if seen < size and outcome.stopping:
                return None
        return tally.loss / size

    def _finish_epoch(
        self, loss: float, validate: Callable[[], dict[str, float]], report: Report
    ) -> None:
        weights, rate = self._finite(self.average.means or self.variables), self.schedule.rate(0)
        live = [variable.numpy() for variable in self.variables]
        self._show(weights)
        logs = self._agreed(validate())
        self._show(live)
        if improved := self.schedule.finish_epoch(logs["dev"]):
            self.best = weights
        speed = self.batches.pairs / self.tally.seconds
        result = {"epoch": self.schedule.epoch, "loss": loss, **logs}
        self.tally.history.append({**result, "learning_rate": rate, "pairs_per_second": speed})
        self._save()
        report.finish_epoch(self.tally.history[-1], improved)

    def _agreed(self, logs: dict[str, float]) -> dict[str, float]:
        """Machines may round differently, and all must stop after the same epoch."""
        return json.loads(from_chief(self.strategy, json.dumps(logs).encode()))

    def _show(self, weights: list[np.ndarray]) -> None:
        """Gives the model that is scored these weights."""
        for weight, value in zip(self.model.trainable_weights, weights, strict=True):
            weight.assign(value)

    def _distributed_epoch(self, start: int) -> Any:
        def shard(context: tf.distribute.InputContext) -> tf.data.Dataset:
            total = context.num_replicas_in_sync
            local = total // context.num_input_pipelines
            first = context.input_pipeline_id * local
            replicas = range(first, first + local)
            return self.batches.epoch(
                self.schedule.epoch, self.parallel_batches, replicas, total, start
            )

        return self.strategy.distribute_datasets_from_function(shard)

    @property
    def _changing(self) -> list[tf.Variable]:
        slots = [slot for each in self.step.optimizer.slots for slot in each]
        return [*self.variables, *slots, *self.average.means, *self.step.seeds]

    def _save(self) -> None:
        if self.checkpoint.path:
            values = {
                name: dataclasses.asdict(getattr(self, name))
                for name in ("tally", "scale", "schedule")
            }
            del values["schedule"]["options"]
            self.checkpoint.save(State(values, self._finite(self._changing) + self.best))

    def _restore(self, state: State) -> None:
        self.tally, self.scale = Tally(**state.values["tally"]), LossScale(**state.values["scale"])
        self.schedule = Schedule(self.options, **state.values["schedule"])
        for variable, value in zip(self._changing, state.arrays, strict=False):
            variable.assign(value)
        self.best = list(state.arrays[len(self._changing) :])

    def _finite(self, variables: list[tf.Variable]) -> list[np.ndarray]:
        values = [variable.numpy() for variable in variables]
        if not all(np.isfinite(value).all() for value in values):
            raise self._diverged("A weight became infinite or NaN")
        return values

    def _diverged(self, fault: str) -> RunError:
        path = self.checkpoint.path
        kept = (
            f" The last good checkpoint stays in {path.parent}." if path and path.exists() else ""
        )
        return RunError(
            f"{fault} at step {self.tally.steps}.{kept} Train again with "
            f"`learning_rate={self.options.learning_rate / 10:g}` or a lower clip_norm"
            + (", and `overwrite=True`." if kept else ".")
        )

    def _place(self) -> str:
        epoch, step = divmod(self.tally.steps, self.batches.steps)
        return f"step {step} of epoch {epoch + 1}" if step else f"epoch {epoch}"
