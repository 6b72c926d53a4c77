"""Questions with their right and wrong candidates, in an order that no file can leak into."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rtezoo.data.examples import Examples
from rtezoo.errors import DataError

POOL = 100  # Candidates for a question that comes with right answers only.


@dataclass(frozen=True, eq=False)
class Questions(Examples):
    """Pairs of a question (`first`) and a candidate (`second`), whose target is 1 if it is right.

    A `teacher` has one column, of scores. Texts are sorted, and so are the pairs, by question and
    then by candidate.

    Attributes:
        groups: Each pair's question, numbered from 0. Two questions may have the same text.
    """

    groups: NDArray[np.int32] = field(repr=False, kw_only=True)

    @property
    def sizes(self) -> NDArray[np.int64]:
        """How many candidates each question has."""
        return np.bincount(self.groups)

    @property
    def rights(self) -> NDArray[np.int64]:
        """How many right candidates each question has."""
        return np.bincount(self.groups, self.targets == 1).astype(np.int64)

    def best_targets(self) -> NDArray[np.int32]:
        """Returns `targets` or, if no pair has a label, the teacher's first choices as right."""
        if self.teacher is None or (self.targets >= 0).any():
            return self.targets
        best = np.maximum.reduceat(self.teacher[:, 0], np.cumsum(self.sizes) - self.sizes)
        return (self.teacher[:, 0] == best[self.groups]).astype(np.int32)

    def select(self, rows: NDArray[Any]) -> Self:
        groups = np.unique(self.groups[rows], return_inverse=True)[1].astype(np.int32)
        return replace(super().select(rows), groups=groups)

    def hold_out(self, share: float, seed: int) -> tuple[Self, Self]:
        """Splits into train and dev, with about `share` of the answerable questions in dev."""
        answerable = np.unique(self.first[self.best_targets() == 1])
        if len(answerable) < 2:
            raise DataError(
                f"{self.source}: too few questions with a right answer ({len(answerable)}) to hold "
                "some out. Add more, or give a development set as `dev`."
            )
        count = min(max(1, round(share * len(answerable))), len(answerable) - 1)
        in_dev = np.isin(self.first, np.random.default_rng(seed).permutation(answerable)[:count])
        if (self.targets == 1).any() and not (self.targets == 0).any():
            dev = self.without_teacher().with_wrong_answers(in_dev[self.targets == 1])
        else:
            dev = self.select(in_dev).without_teacher()
        return self.select(~in_dev), replace(dev, skipped=0)

    def with_wrong_answers(self, rows: NDArray[np.bool_] | None = None) -> Self:
        """Gives the questions in `rows` up to `POOL` candidates, from the others' right answers."""
        bank, random = np.unique(self.second), np.random.default_rng(0)
        if len(bank) < 2:
            raise DataError(f"{self.source}: there is only one answer, so nothing to rank.")
        numbers = np.arange(len(self)) if rows is None else np.flatnonzero(rows)
        bounds = np.searchsorted(self.first, [self.first, self.first + 1])
        parts = []
        for own in np.split(numbers, np.flatnonzero(np.diff(self.groups[numbers])) + 1):
            right = self.second[slice(*bounds[:, own[0]])]  # For any question with this text.
            wrong = draw_others(bank, right, POOL - len(own), random)
            parts.append((np.r_[own, np.full(len(wrong), own[0])], wrong, len(own)))
        like = np.concatenate([part[0] for part in parts])
        added = np.concatenate([np.arange(len(each)) >= own for each, _, own in parts])
        second = self.second[like]
        second[added] = np.concatenate([part[1] for part in parts])
        whole = replace(
            self,
            first=self.first[like],
            second=second,
            targets=(~added).astype(np.int32),
            groups=self.groups[like],
        )
        return whole.select(np.lexsort((whole.second, whole.groups)))


def draw_others(
    bank: NDArray[np.int32], taken: NDArray[np.int32], count: int, random: np.random.Generator
) -> NDArray[np.int32]:
    """Returns `count` different items of `bank` that are not `taken`, or as many as there are."""
    if count <= 0:
        return bank[:0]
    drawn = bank[random.choice(len(bank), min(len(bank), count + len(taken)), replace=False)]
    avoided = set(taken.tolist())
    return drawn[[item not in avoided for item in drawn.tolist()]][:count]
