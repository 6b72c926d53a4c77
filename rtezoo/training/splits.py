"""Which pairs a training learns from, selects on and is tested on."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rtezoo.data
from rtezoo.config import Fitting
from rtezoo.data import downloads
from rtezoo.data.examples import Examples, read_examples
from rtezoo.data.tables import Source
from rtezoo.errors import ConfigError, DataError
from rtezoo.training.progress import log

SAMPLE = Path(rtezoo.data.__file__).parent / "sample"


class Splits(NamedTuple):
    """Examples that share the training pairs' labels."""

    train: Examples
    dev: Examples
    test: Examples | None

    def record(self) -> dict[str, Any]:
        return {name: describe(part) for name, part in self._asdict().items() if part is not None}


def describe(examples: Examples) -> dict[str, Any]:
    """Returns what a run folder keeps about a set of pairs."""
    return {"source": examples.source, "examples": len(examples), "sha256": examples.fingerprint()}


def read_splits(
    train: Source | None,
    dev: Source | None,
    test: Source | None,
    data: str | None,
    options: Fitting,
    **reading: Mapping[Any, Any] | None,
) -> Splits:
    """Reads the given sources, or the download `data`, or else the packaged sample."""
    if data is not None:
        if not (train is dev is test is None):
            raise ConfigError("Give either --data or --train, --dev and --test, not both.")
        # Test is left for `evaluate`, so that trying recipes does not score it again and again.
        train, dev, test = *downloads.fetch(data)[:2], None
    elif train is None:
        if not (dev is test is None):
            raise ConfigError("--dev and --test need --train, the pairs to learn from.")
        log.info("No data given: training on the small packaged sample.")
        train, dev = SAMPLE / "train.csv", SAMPLE / "dev.csv"

    learn = read_examples(train, **reading)
    if len(learn.labels) < 2:
        raise DataError(
            f"{learn.source}: every pair is {learn.labels[0]!r}. Give two labels or more."
        )
    select, final = (
        None if source is None else read_examples(source, **reading).with_labels(learn.labels)
        for source in (dev, test)
    )
    if select is None:
        learn, select = learn.hold_out(options.hold_out, options.seed)
    splits = Splits(learn, select, final)
    for name, part in splits._asdict().items():
        if part is not None:
            log.info(f"{name}: {_summary(part, held_out=name == 'dev' and dev is None)}")
    return splits


def _summary(examples: Examples, held_out: bool) -> str:
    shares = np.bincount(examples.targets, minlength=len(examples.labels)) / len(examples)
    balance = ", ".join(f"{n} {s:.0%}" for n, s in zip(examples.labels, shares, strict=True))
    skipped = f"; {examples.skipped:,} unlabelled rows skipped" if examples.skipped else ""
    origin = "held out from" if held_out else "from"
    return f"{len(examples):,} pairs {origin} {examples.source} ({balance}){skipped}"
