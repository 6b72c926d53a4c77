"""Questions with their right and wrong candidates, in an order that no file can leak into."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rtezoo.data import insuranceqa
from rtezoo.data.examples import Examples
from rtezoo.data.labels import LabelTally, label_key
from rtezoo.data.layouts import QUESTIONS
from rtezoo.data.tables import Row, Source, read_rows, separate, source_name
from rtezoo.errors import DataError

POOL = 100  # Candidates for a question that comes with right answers only.
_RIGHT = ("1", "true", "yes", "right", "correct", "positive", "relevant")
_WRONG = ("0", "false", "no", "wrong", "incorrect", "negative", "irrelevant")
_MEANINGS = dict.fromkeys(_WRONG, 0) | dict.fromkeys(_RIGHT, 1)


@dataclass(frozen=True, eq=False)
class Questions(Examples):
    """Pairs of a question (`first`) and a candidate (`second`), whose target is 1 if it is right.

    Texts are sorted, and so are the pairs, by question and then by candidate.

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
        return np.bincount(self.groups, self.targets).astype(np.int64)

    def select(self, rows: NDArray[Any]) -> Self:
        groups = np.unique(self.groups[rows], return_inverse=True)[1].astype(np.int32)
        return replace(super().select(rows), groups=groups)

    def hold_out(self, share: float, seed: int) -> tuple[Self, Self]:
        """Splits into train and dev, with about `share` of the answerable questions in dev."""
        answerable = np.unique(self.first[self.targets == 1])
        if len(answerable) < 2:
            raise DataError(
                f"{self.source}: too few questions with a right answer ({len(answerable)}) to hold "
                "some out. Add more, or give a development set with --dev."
            )
        count = min(max(1, round(share * len(answerable))), len(answerable) - 1)
        in_dev = np.isin(self.first, np.random.default_rng(seed).permutation(answerable)[:count])
        dev = self.with_wrong_answers(in_dev) if self.targets.all() else self.select(in_dev)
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


def read_questions(
    source: Source,
    *,
    split: str = "test",
    columns: Mapping[str, str] | None = None,
    label_map: Mapping[Any, Any] | None = None,
) -> Questions:
    """Reads questions and their candidates. In a table without labels, every answer is right.

    Args:
        source: A path, a list of paths to join, a data frame or rows.
        split: What to take from an InsuranceQA folder: "train", "dev" or "test".
        columns: Maps `question`, `answer`, `label` or `question_id` to a column's name or number.
            The label "-" says that there is none.
        label_map: Renames labels, to 1 for right, 0 for wrong or `-` to skip.
    """
    sources = [in_folder(each, split) for each in separate(source)]
    tally = LabelTally(label_map)
    texts: dict[str, int] = {}
    names: dict[tuple[int, str], int] = {}
    rows = []
    for number, each in enumerate(sources):
        for row, label in _labelled(each, dict(columns or {})):
            question, answer = (texts.setdefault(t, len(texts)) for t in (row.first, row.second))
            name = names.setdefault((number, row.ids.get("question_id", "")), len(names))
            rows.append((question, name, answer, tally.add(label, row.where)))
    first, name_of, second, spellings = np.array(rows, np.int32).reshape(-1, 4).T
    origins, classes = tally.settle(np.bincount(spellings).tolist())
    meanings = [_meaning(label, where) for label, where in origins.items()]
    targets = np.array([*meanings, -1], np.int32)[np.array(classes, int)[spellings]]
    described = ", ".join(map(source_name, sources))
    if not (targets == 1).any():
        raise DataError(f"{described}: none of its {len(rows):,} rows holds a right answer.")

    in_order = sorted(texts)
    place = np.argsort([texts[text] for text in in_order]).astype(np.int32)
    name_place = np.argsort([names[name] for name in sorted(names)])
    first, second = place[first], place[second]
    keys = first.astype(np.int64) * len(names) + name_place[name_of]
    groups = np.unique(keys, return_inverse=True)[1].astype(np.int32)
    skipped = int((targets < 0).sum())
    questions = Questions(
        in_order, first, second, ("wrong", "right"), targets, skipped, described, groups=groups
    )
    order = np.lexsort((targets, second, groups))
    return questions.select(order[targets[order] >= 0])


def in_folder(source: Source, split: str) -> Source:
    """Returns the file for `split` if `source` is a folder, and else `source`."""
    return insuranceqa.split_file(Path(str(source)), split) if is_folder(source) else source


def is_folder(source: Source | None) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).is_dir()


def _labelled(source: Source, columns: dict[str, str]) -> Iterator[tuple[Row, str]]:
    """Yields each row with its label. Labels under an unusual name must not pass for none."""
    all_right = columns.get("label") == "-" and columns.pop("label")
    unlabelled: list[Row] = []
    has_labels = False
    previous = ""
    for row in read_rows(source, columns=columns, layout=QUESTIONS, labelled=not all_right):
        if previous and not row.first.strip():
            raise DataError(f"{row.where}: the question is empty. Repeat it on each of its rows.")
        previous = row.first.strip()
        if row.label is None or all_right:
            unlabelled.append(row)
        else:
            has_labels = True
            yield row, row.label
    if unlabelled and not (has_labels or all_right):
        _refuse_hidden_labels(unlabelled)
    yield from ((row, "" if has_labels else "1") for row in unlabelled)


def _refuse_hidden_labels(rows: list[Row]) -> None:
    """A column of a few values that differ within a question may say which answers are wrong."""
    questions = len({row.first for row in rows})
    for name in rows[0].cells:
        values = [str(row.cells.get(name)) for row in rows]
        is_text = values in ([row.first for row in rows], [row.second for row in rows])
        varies = len(set(zip((row.first for row in rows), values, strict=True))) > questions
        if varies and not is_text and len(set(values)) <= min(5, len(rows) // 2 + 1):
            raise DataError(
                f"{rows[0].where}: there is no label column, so every answer would count as "
                f"right, but {name!r} looks like one. Give --columns=label:{name}, or "
                "--columns=label:- if all are right."
            )


def _meaning(label: str, where: str) -> int:
    if label_key(label) not in _MEANINGS:
        raise DataError(
            f"{where}: is an answer labelled {label!r} right or wrong? Say so with "
            f"--label_map={label}:1 or --label_map={label}:0."
        )
    return _MEANINGS[label_key(label)]
