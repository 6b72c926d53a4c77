"""Reads questions and their candidates from tables and from InsuranceQA's folders."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rtezoo.data.labels import LabelTally
from rtezoo.data.layouts import QUESTIONS
from rtezoo.data.public import insuranceqa
from rtezoo.data.questions import Questions, question_key
from rtezoo.data.soft_labels import TeacherColumns, is_score
from rtezoo.data.tables import (
    Row,
    Source,
    describe_sources,
    prefixes,
    read_rows,
    separate,
)
from rtezoo.errors import DataError
from rtezoo.text.labels import label_key

_RIGHT = ("1", "true", "yes", "right", "correct", "positive", "relevant")
_WRONG = ("0", "false", "no", "wrong", "incorrect", "negative", "irrelevant")
_MEANINGS = dict.fromkeys(_WRONG, 0) | dict.fromkeys(_RIGHT, 1)


def read_questions(
    source: Source,
    *,
    split: str = "test",
    columns: Mapping[str, str] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    code_page: str | None = None,
    taught: bool = False,
) -> Questions:
    """Reads questions and their candidates. In a table without labels, every answer is right.

    Args:
        source: A path, a list of paths to join, a data frame or rows.
        split: What to take from an InsuranceQA folder: "train", "dev" or "test".
        columns: Maps `question`, `answer`, `label` or `question_id` to a column's name or number.
            The label "-" says that there is none.
        label_map: Renames labels, to 1 for right, 0 for wrong or `-` to skip.
        code_page: The files' code page, if they are not in Unicode.
        taught: Read any teacher's scores too. A row that has one needs no label.
    """
    sources = [in_folder(each, split) for each in separate(source)]
    tally = LabelTally(label_map)
    texts: dict[str, int] = {}
    asked = _Asked()
    rows, long_texts, teacher = [], {}, TeacherColumns(ranking=True)
    for number, (each, prefix) in enumerate(zip(sources, prefixes(sources), strict=True)):
        for row, label in _labelled(
            each, dict(columns or {}), taught, code_page=code_page, prefix=prefix
        ):
            is_scored = taught and teacher.add(row, tally.is_skipped(row.label))
            if is_scored and (row.label is not None or not all_right(columns)):
                label = row.label or ""
            answer = texts.setdefault(row.second, len(texts))
            rows.append((asked.add(number, row), answer, tally.add(label, row.where)))
            long_texts.update(row.long_texts())
    groups, second, spellings = np.array(rows, np.int32).reshape(-1, 3).T
    origins, classes = tally.settle(np.bincount(spellings).tolist())
    meanings = [_meaning(label, where) for label, where in origins.items()]
    targets = np.array([*meanings, -1], np.int32)[np.array(classes, int)[spellings]]
    described = describe_sources(sources)
    usable = (targets >= 0) | teacher.answered
    if not ((targets == 1) | teacher.answered).any():
        raise DataError(f"{described}: none of its {len(rows):,} rows holds a right answer.")

    keys = asked.keys()
    first = np.array([texts.setdefault(text, len(texts)) for text, *_ in keys])[groups]
    in_order = sorted(texts)
    place = np.argsort([texts[text] for text in in_order]).astype(np.int32)
    first, second = place[first], place[second]
    groups = np.argsort(sorted(range(len(keys)), key=keys.__getitem__)).astype(np.int32)[groups]
    questions = Questions(
        texts=in_order,
        first=first,
        second=second,
        labels=("wrong", "right"),
        targets=targets,
        skipped=int((~usable).sum()),
        source=described,
        long_texts=long_texts,
        teacher=teacher.scores(),
        augmented=teacher.augmented,
        groups=groups,
    )
    order = np.lexsort((targets, second, groups))
    return questions.select(order[usable[order]])


class _Asked:
    """Numbers questions as they are read."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, int, str], int] = {}
        self._spellings: dict[str, str] = {}
        self._named: dict[tuple[int, str], str] = {}

    def add(self, source: int, row: Row) -> int:
        text, name = question_key(row.first), row.ids.get("question_id", "")
        self._spellings[text] = min(self._spellings.get(text, row.first), row.first)
        if name and self._named.setdefault((source, name), text) != text:
            raise DataError(
                f"{row.where}: question {name} was {self._named[source, name][:60]!r} further up. "
                "Give each question one text, and its own id."
            )
        return self._numbers.setdefault((text, source, name), len(self._numbers))

    def keys(self) -> list[tuple[str, int, str]]:
        """Returns each question's text, source and id."""
        return [(self._spellings[text], source, name) for text, source, name in self._numbers]


def in_folder(source: Source, split: str) -> Source:
    """Returns the file for `split` if `source` is a folder, and else `source`."""
    if is_folder(source):
        return insuranceqa.split_file(Path(str(source)).expanduser(), split)
    return source


def is_folder(source: Source | None) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir()


def all_right(columns: Mapping[str, str] | None) -> bool:
    """Whether the user has said that there is no label column."""
    return (columns or {}).get("label") == "-"


def faq_label(answer: str) -> str:
    """In an FAQ every answer is right, and a row without one has no label."""
    return "1" if answer.strip() else ""


def _labelled(
    source: Source, columns: dict[str, str], taught: bool, **reading: Any
) -> Iterator[tuple[Row, str]]:
    """Yields each row with its label. Labels under an unusual name must not pass for none."""
    if is_all_right := all_right(columns):
        del columns["label"]
    unlabelled: list[Row] = []
    has_labels = False
    previous = ""
    for row in read_rows(
        source, columns=columns, layout=QUESTIONS, labelled=not is_all_right, **reading
    ):
        if previous and not row.first.strip():
            raise DataError(f"{row.where}: the question is empty. Repeat it on each of its rows.")
        previous = row.first.strip()
        if row.label is None or is_all_right:
            unlabelled.append(row)
        else:
            has_labels = True
            yield row, row.label
    if unlabelled and not (has_labels or is_all_right):
        if not any(map(is_score, unlabelled[0].cells)):
            _refuse_hidden_labels(unlabelled)
        elif not taught:
            raise DataError(
                f"{unlabelled[0].where}: there is a teacher's score, but no label to be scored on. "
                "Give labelled pairs, or --columns=label:- if all answers are right."
            )
    yield from ((row, "" if has_labels else faq_label(row.second)) for row in unlabelled)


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
