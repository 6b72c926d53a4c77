"""Which pairs a training learns from, selects on and is tested on."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rtezoo.config import Fitting
from rtezoo.data.columns import IfPresent
from rtezoo.data.examples import Examples
from rtezoo.data.public import downloads
from rtezoo.data.ranking.candidates import is_folder, split_files
from rtezoo.data.tables import Source, columns_to_remember, separate
from rtezoo.errors import ConfigError
from rtezoo.progress import log
from rtezoo.tasks.base import Task


class Splits(NamedTuple):
    """Examples that share the training pairs' labels."""

    train: Examples
    dev: Examples
    test: Examples | None
    record: dict[str, Any]  # What a run folder keeps about them.

    def long_texts(self) -> Iterator[tuple[str, str]]:
        for part in filter(None, (self.train, self.dev, self.test)):
            yield from part.long_texts.items()


def describe(examples: Examples) -> dict[str, Any]:
    """Returns what a run folder keeps about a set of pairs."""
    return {"source": examples.source, "examples": len(examples), "sha256": examples.fingerprint()}


def remembered(
    task: Task,
    source: Source | None,
    columns: Mapping[str, str] | None,
    label_map: Mapping[Any, Any] | None,
    code_page: str | None,
) -> dict[str, Any]:
    """Returns what a run's record keeps of how its data was read, to read such files again."""
    reading: dict[str, Any] = {}
    if isinstance(columns, IfPresent):
        reading["columns"] = dict(columns)
    elif columns and source is not None:
        first = separate(source)[0]
        reading["columns"] = columns_to_remember(first, columns, task.layout, code_page)
    if label_map:
        reading["label_map"] = {str(old): str(new) for old, new in label_map.items()}
    return {"reading": reading} if reading else {}


class Sources(NamedTuple):
    """Where the user has said that the pairs are."""

    train: Any
    dev: Source | None
    test: Source | None
    data: str | None = None

    def located(self, task: Task) -> "Sources":
        """Returns these with a `train`: the given one, the download or folder, or the sample."""
        train, dev, test, data = self
        if data is not None:
            if not (train is dev is test is None):
                raise ConfigError("Give either `data` or `train`, `dev` and `test`, not both.")
            # Test is left for `evaluate`, so that trying recipes does not score it again and again.
            is_own = data not in downloads.DATASETS and is_folder(data)
            train, dev = (data, None) if is_own else downloads.fetch(data, task.name)[:2]
        elif train is None:
            if not (dev is test is None):
                raise ConfigError("`dev` and `test` need `train`, the pairs to learn from.")
            log.info("No data given: training on the small packaged sample.")
            train, dev = task.sample
        if dev is None:
            dev = [s for s in separate(train) if {"train", "dev"} <= {*split_files(s)}] or None
        return Sources(train, dev, test)


def read_splits(
    task: Task,
    learn: Examples,
    sources: Sources,
    options: Fitting,
    init_labels: tuple[str, ...] = (),
    **reading: Any,
) -> Splits:
    """Adds dev and test to the training pairs. Those not given come from their split column."""
    parts = dict(learn.other_splits)
    learn = task.for_fine_tuning(replace(learn, other_splits={}), init_labels)
    labels = task.labels(learn)
    given = {"dev": sources.dev, "test": sources.test}
    parts |= {
        s: task.read(source, s, **reading) for s, source in given.items() if source is not None
    }
    select, final = (task.for_scoring(parts[s], labels) if s in parts else None for s in given)
    record = {"train": describe(learn)}
    if select is None:
        if learn.augmented:
            raise ConfigError(
                f"{learn.source} holds pairs that were made from the others, so a part held out of "
                "it would not be new to the model. Give `dev`, and when you label the pairs, "
                "exclude that file."
            )
        learn, select = learn.hold_out(options.hold_out, options.seed)
    record["train"]["examples"] = len(learn)
    record["dev"] = {**describe(select), "held_out": "dev" not in parts}
    record |= {} if final is None else {"test": describe(final)}
    for name, part in (("train", learn), ("dev", select), ("test", final)):
        if part is not None:
            origin = "held out from" if name == "dev" and "dev" not in parts else "from"
            skipped = f"; {part.skipped:,} unlabelled rows skipped" if part.skipped else ""
            held = f"{part.source} ({task.summary(part)}){skipped}"
            if part.teacher is not None:
                answered, alone = np.isfinite(part.teacher[:, 0]).sum(), (part.targets < 0).sum()
                held += f"; a teacher has answered {answered:,}, {alone:,} of them without a label"
            if name != "train":
                shared = learn.count_shared(part)
                held += f"; {shared:,} also in train"
                held += ", which flatters its score" if shared else ""
            log.info(f"{name}: {len(part):,} pairs {origin} {held}")
    return Splits(learn, select, final, record)
