"""What differs between entailment and ranking. Each task is a module that fits `Task`."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from rtezoo.data.layouts import Layout
from rtezoo.data.tables import Source
from rtezoo.tasks.classification import task as entailment
from rtezoo.tasks.ranking import task as ranking
from rtezoo.tasks.verdicts import Verdict
from rtezoo.training.loop.batches import Batch, Batches

Loss = Callable[[Any, Batch], tf.Tensor]
"""From a model and a batch to the loss of each of the batch's units."""

Decide = Callable[[Any], Sequence[np.ndarray]]
"""From pairs of texts to the outputs of a model's `decide`."""


class Task(Protocol):
    METRIC: str  # What training selects on.
    LAYOUT: Layout  # The columns of its tables.

    def read(self, source: Source, split: str, **reading: Any) -> Any:
        """Returns the examples of `source`, which serves as "train", "dev" or "test"."""

    def labels(self, train: Any) -> tuple[str, ...]:
        """Returns the labels of a model that learns from `train`."""

    def for_scoring(self, examples: Any, labels: tuple[str, ...]) -> Any:
        """Returns `examples` as a model with these labels is scored on them."""

    def summary(self, examples: Any) -> str:
        """Describes what the examples hold, after their count."""

    def make_batches(self, examples: Any, model: Any, options: Any) -> Batches:
        """Returns the training batches, and gives `model` any statistics that it takes of them."""

    def make_loss(self, examples: Any, options: Any) -> Loss: ...

    def watch(self, model: Any, decide: Decide, dev: Any, options: Any) -> dict[str, float]:
        """Returns `METRIC` on dev, as "dev", and anything else that an epoch should record."""

    def calibrate(self, model: Any, decide: Decide, dev: Any) -> Decide:
        """Fits to `dev` whatever makes the trained model's outputs mean what they say.

        Returns what answers `dev`'s pairs as the model now does, without tracing it again.
        """

    def score(
        self,
        decide: Decide,
        examples: Any,
        *,
        questions: str,
        label: str | None = None,
        precision: float | None = None,
    ) -> dict[str, Any]:
        """Returns all the metrics, as `Run.evaluate` describes them."""

    def judge(self, decide: Decide, examples: Any, questions: str) -> Verdict:
        """Returns `METRIC` unit by unit. It calls `decide` once, on the same pairs as `score`."""

    def signatures(self, model: Any) -> dict[str, Any]:
        """Returns the functions of a SavedModel, by signature name."""


TASKS: dict[str, Task] = {"entailment": entailment, "ranking": ranking}
