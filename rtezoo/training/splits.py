"""Which pairs a training learns from, selects on and is tested on."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rtezoo.data
from rtezoo.config import Fitting
from rtezoo.data.examples import Examples
from rtezoo.data.public import downloads
from rtezoo.data.question_tables import is_folder
from rtezoo.data.tables import Source, separate
from rtezoo.errors import ConfigError
from rtezoo.tasks import TASKS
from rtezoo.tasks.classification import task as entailment
from rtezoo.training.progress import log

SAMPLE = Path(rtezoo.data.__file__).parent / "sample"
_SAMPLES = {
    "entailment": (SAMPLE / "train.csv", SAMPLE / "dev.csv"),
    "ranking": (SAMPLE / "faq.csv", None),
}


class Splits(NamedTuple):
    """Examples that share the training pairs' labels."""

    train: Examples
    dev: Examples
    test: Examples | None
    record: dict[str, Any]  # What a run folder keeps about them.

    def long_texts(self) -> Iterator[tuple[str, str]]:
        for part in filter(None, (self.train, self.dev, self.test)):
            yield from part.long_texts.items()

    def with_teachers_choices(self) -> "Splits":
        """For a model that learns from labels alone. It knows only those that some pair has."""
        if self.train.teacher is None:
            return self
        train = replace(self.train, targets=self.train.best_targets(), teacher=None)
        labels = [train.labels[n] for n in np.unique(train.targets)]
        train, dev = (part.with_labels(labels) for part in (train, self.dev))
        entailment.check_labels(train)
        return Splits(train, dev, self.test, self.record)


def describe(examples: Examples) -> dict[str, Any]:
    """Returns what a run folder keeps about a set of pairs."""
    return {"source": examples.source, "examples": len(examples), "sha256": examples.fingerprint()}


def read_splits(
    task_name: str,
    train: Source | None,
    dev: Source | None,
    test: Source | None,
    data: str | None,
    options: Fitting,
    **reading: Any,
) -> Splits:
    """Reads the given sources, or the download or folder `data`, or else the packaged sample."""
    task = TASKS[task_name]
    if data is not None:
        if not (train is dev is test is None):
            raise ConfigError("Give either --data or --train, --dev and --test, not both.")
        # Test is left for `evaluate`, so that trying recipes does not score it again and again.
        is_own = data not in downloads.DATASETS and is_folder(data)
        train, dev = (data, data) if is_own else downloads.fetch(data, task_name)[:2]
    elif train is None:
        if not (dev is test is None):
            raise ConfigError("--dev and --test need --train, the pairs to learn from.")
        log.info("No data given: training on the small packaged sample.")
        train, dev = _SAMPLES[task_name]
    elif dev is None and len(sources := separate(train)) == 1 and is_folder(sources[0]):
        dev = train

    learn = task.read(train, "train", **reading)
    labels = task.labels(learn)
    select, final = (
        None if source is None else task.for_scoring(task.read(source, split, **reading), labels)
        for split, source in (("dev", dev), ("test", test))
    )
    record = {"train": describe(learn)}
    if select is None:
        if learn.augmented:
            raise ConfigError(
                f"{learn.source} holds pairs that were made from the others, so a part held out of "
                "it would not be new to the model. Give --dev, and give `label` that file as "
                "--exclude."
            )
        learn, select = learn.hold_out(options.hold_out, options.seed)
    record["train"]["examples"] = len(learn)
    record["dev"] = {**describe(select), "held_out": dev is None}
    record |= {} if final is None else {"test": describe(final)}
    for name, part in (("train", learn), ("dev", select), ("test", final)):
        if part is not None:
            origin = "held out from" if name == "dev" and dev is None else "from"
            skipped = f"; {part.skipped:,} unlabelled rows skipped" if part.skipped else ""
            held = f"{part.source} ({task.summary(part)}){skipped}"
            if part.teacher is not None:
                taught, alone = np.isfinite(part.teacher[:, 0]).sum(), (part.targets < 0).sum()
                held += f"; a teacher has answered {taught:,}, {alone:,} of them without a label"
            if name != "train":
                shared = learn.count_shared(part)
                held += f"; {shared:,} also in train"
                held += ", which flatters its score" if shared else ""
            log.info(f"{name}: {len(part):,} pairs {origin} {held}")
    return Splits(learn, select, final, record)
