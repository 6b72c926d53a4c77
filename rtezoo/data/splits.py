"""Which rows of one table, or files of one folder, are for training, for dev and for test."""

import functools
import logging
import re
from array import array
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from rtezoo.errors import DataError, argument
from rtezoo.progress import log

SPLITS = ("train", "dev", "test")

_WORDS = {
    **dict.fromkeys(("train", "training", "trn", "trainset"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "devset", "trial"), "dev"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "eval", "evaluation"), "dev"),
    **dict.fromkeys(("test", "testing", "tst", "testset", "holdout", "heldout"), "test"),
}
_MOST_WORDS = 3
_TAKE_ALL = f"{argument('columns', {'split': '-'})} takes all rows"

Mask = NDArray[np.bool_]


@functools.lru_cache(256)
def split_name(value: str) -> str | None:
    """Returns the one of `SPLITS` that a value such as `TRIAL` or `dev_matched` names, if any."""
    words = re.findall(r"[^\W\d_]+", value.casefold())
    named = {_WORDS[word] for word in (*words, "".join(words)) if word in _WORDS}
    return named.pop() if len(named) == 1 and len(words) <= _MOST_WORDS else None


def choose_split(wanted: str, present: Collection[str]) -> str | None:
    """Dev may be scored where there is no test. No other split stands in, since that would leak."""
    return next((s for s in (wanted, "dev")[: 1 + (wanted == "test")] if s in present), None)


class SplitColumn:
    """Collects one source's split column, which most sources do not have.

    Args:
        source: Its name, for messages.
        is_named: Whether the user chose the column, so that it must name splits.
    """

    def __init__(self, source: str, is_named: bool) -> None:
        self._source, self._is_named = source, is_named
        self._codes = array("b")
        self._others: dict[str, str] = {}  # The first values that name no split, and their places.

    def add(self, value: str, where: str, is_pair: bool) -> None:
        """Takes the next row's value. A row that may be no pair, such as a total, needs none."""
        name = split_name(value) if value else None
        self._codes.append(-1 if name is None else SPLITS.index(name))
        if name is None and is_pair and len(self._others) < 2:
            self._others.setdefault(value, where)

    def marks(self) -> dict[str, Mask]:
        """Marks the rows of each split, or returns nothing if the column does not divide them."""
        codes = np.asarray(self._codes)
        marks = {name: rows for n, name in enumerate(SPLITS) if (rows := codes == n).any()}
        if self._others and (marks or (self._is_named and len(self._others) > 1)):
            value, where = next(iter(self._others.items()))
            raise DataError(
                f"{where}: the split is {value[:40]!r}, so it is not clear what this row is for. "
                f"Write train, dev or test there; or {_TAKE_ALL}."
            )
        if len(self._others) > 1:
            shown = " and ".join(repr(value[:20]) for value in self._others)
            log.warning(
                f"{self._source}: taking all rows, since splits such as {shown} are not train, dev "
                f"or test. {argument('columns', {'split': '-'})} says that this is meant."
            )
        return marks if len(marks) > 1 else {}

    def rows_for(self, wanted: str, usable: Mask) -> dict[str, Mask]:
        """Marks the rows to use as `wanted` and, for training, any that are kept for dev and test.

        A split counts only if some of its rows are `usable`: test rows often have no labels.
        """
        if not (marks := self.marks()) or not usable.any():
            return {wanted: np.ones(len(usable), bool)}
        present = [name for name, rows in marks.items() if usable[rows].any()]
        if (chosen := choose_split(wanted, present)) is None:
            raise DataError(
                f"{self._source}: by its split column it has {' and '.join(present)} rows, but "
                f"no {'labelled ' * (wanted in marks)}{wanted} rows. Give another file; or "
                f"{_TAKE_ALL}."
            )
        log.log(
            logging.WARNING if wanted == "test" else logging.INFO,  # `evaluate` shows no less.
            f"{self._source}: taking the {marks[chosen].sum():,} {chosen} rows of {len(usable):,}, "
            f"by its split column; {_TAKE_ALL}.",
        )
        return marks if wanted == "train" else {wanted: marks[chosen]}
