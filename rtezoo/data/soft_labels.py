"""The columns in which a table holds a teacher's outputs, which `rtezoo label` writes."""

import abc
import functools
import math
import re
from array import array
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from rtezoo.data.columns import plain_name
from rtezoo.data.tables import Row
from rtezoo.errors import DataError
from rtezoo.formats.cells import cell_text
from rtezoo.text.labels import spelling_key

PROBABILITY, SCORE, AUGMENTATION = "teacher_p_{}", "teacher_score", "teacher_augmentation"
_PROBABILITY = re.compile(r"\s*teacher[\s_.-]+p[\s_.-](.+)", re.IGNORECASE)
_ROUNDING = 0.05  # By how much a row's probabilities may miss a sum of 1.


class TeacherColumns(abc.ABC):
    """Collects a teacher's outputs, row by row. They are NaN where it has not answered.

    Attributes:
        origins: The teacher's labels as they are spelled, each with where it first stood.
        augmented: Whether any row is marked as made from another.
    """

    def __init__(self) -> None:
        self.augmented = False
        self.origins: dict[str, str] = {}
        self._keys: tuple[str, ...] = ()
        self._found: dict[str, int] = {}
        self._marks: list[str] = []
        self._rows, self._columns, self._values = array("i"), array("i"), array("f")
        self._count = 0

    def add(self, row: Row, skipped: bool = False) -> None:
        """Takes the next row. The teacher's outputs for a `skipped` one are not used."""
        if (keys := tuple(row.cells)) != self._keys:
            self._find(keys, row.where)
        self._count += 1
        if skipped or not self._found:
            return
        values = [_number(row.cells[key], key, row.where) for key in self._found]
        if all(map(math.isnan, values)):
            return
        self._check(values, row.where)
        self.augmented |= any(cell_text(row.cells[key], key, row.where) for key in self._marks)
        self._rows.extend([self._count - 1] * len(values))
        self._columns.extend(self._found.values())
        self._values.extend(values)

    @property
    def answered(self) -> NDArray[np.bool_]:
        """Marks the rows that the teacher has answered."""
        return np.bincount(np.asarray(self._rows), minlength=self._count) > 0

    @abc.abstractmethod
    def _labels(self, keys: Sequence[str]) -> Mapping[str, str]:
        """Returns the teacher's columns among `keys`, each with the label that it is about."""

    @abc.abstractmethod
    def _check(self, values: list[float], where: str) -> None:
        """Refuses a row's outputs if no teacher could have given them."""

    def _table(self, classes: Sequence[int], width: int) -> NDArray[np.float32]:
        table = np.full((self._count, width), np.nan, np.float32)
        rows = np.asarray(self._rows)
        table[rows] = 0
        np.add.at(table, (rows, np.asarray(classes)[np.asarray(self._columns)]), self._values)
        return table

    def _find(self, keys: tuple[str, ...], where: str) -> None:
        labels = self._labels(keys)
        if len({*map(spelling_key, labels.values())}) < len(labels):
            raise DataError(f"{where}: two of the columns {list(labels)} say the same. Keep one.")
        for label in labels.values():
            self.origins.setdefault(label, where)
        self._keys = keys
        self._found = {key: list(self.origins).index(label) for key, label in labels.items()}
        self._marks = [*filter(_is_mark, keys)]


class TeacherProbabilities(TeacherColumns):
    """The columns `teacher_p_LABEL`."""

    def probabilities(
        self, classes: Sequence[int], labels: Mapping[str, str]
    ) -> NDArray[np.float32]:
        """Returns a column for each of `labels`, which come with where they first stood.

        `classes` holds the place there of each of `origins`. Those with one place are added up.
        """
        for place, (label, where) in enumerate(labels.items()):
            if place not in classes:
                raise DataError(
                    f"{where}: the teacher has no probability of {label!r}, only of "
                    f"{list(self.origins)}. Give both the same names with `label_map`."
                )
        table = self._table(classes, len(labels) + 1)[:, :-1]  # The last holds skipped labels.
        table += np.float32(1e-12)
        return table / table.sum(axis=1, keepdims=True)

    def _labels(self, keys: Sequence[str]) -> Mapping[str, str]:
        return {key: m[1].strip() for key in keys if (m := _PROBABILITY.fullmatch(str(key)))}

    def _check(self, values: list[float], where: str) -> None:
        if not (min(values) >= 0 and abs(sum(values) - 1) <= _ROUNDING):
            raise DataError(
                f"{where}: the teacher's probabilities are {values}. Give a number from 0 to 1 "
                "for every label, with a sum of 1, or leave them all empty."
            )


class TeacherScores(TeacherColumns):
    """The column `teacher_score`."""

    def scores(self) -> NDArray[np.float32]:
        """Returns `(rows, 1)`."""
        return self._table([0], 1)

    def _labels(self, keys: Sequence[str]) -> Mapping[str, str]:
        return dict.fromkeys(filter(is_score, keys), "")

    def _check(self, values: list[float], where: str) -> None:
        """A score may be on any scale."""


def is_score(name: object) -> bool:
    return plain_name(str(name)) == plain_name(SCORE)


def is_made(row: Row) -> bool:
    """Whether `label` made the row from others, so that only its teacher knows its answer."""
    return any(cell for key, cell in row.cells.items() if _is_mark(key))


@functools.lru_cache(256)
def _is_mark(name: object) -> bool:
    return plain_name(str(name)) == plain_name(AUGMENTATION)


def _number(cell: object, name: str, where: str) -> float:
    """Returns NaN for an empty cell. A decimal comma and a per cent sign are understood."""
    if isinstance(cell, float) and not math.isinf(cell):
        return cell
    text = cell_text(cell, name, where).strip().replace("\N{MINUS SIGN}", "-")
    try:
        number = float(text.removesuffix("%").replace(",", ".") or "nan")
    except ValueError:
        number = math.inf
    if math.isinf(number):
        raise DataError(f"{where}: {name} is {text[:40]!r}. Give a number, or leave it empty.")
    return number / 100 if text.endswith("%") else number
