"""The public pairs that the packaged transformer learns from, selects on and is scored on."""

import gzip
import json
from pathlib import Path
from typing import Any

from rtezoo.distillation.augmentation import HeldOut

Row = dict[str, Any]

_TRAINING = {  # The file, which is in random order, and how many of its pairs to take.
    "multinli": ("multinli/train_extra", 9_000),
    "new_protocols": ("new_protocols/train", 17_000),
    "semi_automatic_wiki": ("semi_automatic_wiki/train", 7_000),
    "wanli": ("wanli/train", 13_000),
    "snli": ("snli/train", 4_500),
}
# How many of those the teacher labels. On the other sets it agrees with people too seldom.
TAUGHT = {"multinli": 6_144, "new_protocols": 4_000}
_SELECTION = 400  # Pairs of each set.
_MOST_CHARACTERS = 1200  # Some copies of MultiNLI have a corrupt, endless row.


def scored(data: Path) -> dict[str, list[Row]]:
    """The sets of the model card. None has a part in training or selection."""
    return {
        "MultiNLI matched dev": _read(data, "multinli/dev_matched"),
        "SNLI test": _read(data, "snli/test"),
        "New Protocols dev": _read(data, "new_protocols/dev"),
        "Semi-automatic Wikipedia test": _read(data, "semi_automatic_wiki/test"),
        "WANLI, a held-out tenth": _read(data, "wanli/train")[::10],
    }


def training_and_selection(data: Path) -> tuple[dict[str, list[Row]], list[Row]]:
    """Returns the training pairs of each set, and the pairs that fit the temperature.

    The starting model has seen MultiNLI's and SNLI's training pairs, so none of those select.
    """
    selection = _read(data, "snli/dev")[: 2 * _SELECTION]
    held_out = HeldOut(pair(row) for rows in scored(data).values() for row in rows)
    training = {}
    for name, (file, count) in _TRAINING.items():
        rows = [row for row in _read(data, file) if not held_out.has_pair(pair(row))]
        rows = [row for row in rows if sum(map(len, pair(row))) <= _MOST_CHARACTERS]
        if name not in ("multinli", "snli"):
            selection += rows[-_SELECTION:]
            del rows[-_SELECTION:]
        training[name] = rows[:count]
    return training, selection


def pair(row: Row) -> tuple[str, str]:
    return row["premise"], row["hypothesis"]


def row_of(premise: str, hypothesis: str, label: str = "") -> Row:
    return {"premise": premise, "hypothesis": hypothesis, "label": label}


def _read(data: Path, name: str) -> list[Row]:
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        return [row_of(*pair(row), row["label"]) for row in map(json.loads, lines)]
