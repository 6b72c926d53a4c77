"""Reads a ranker's sources as `Questions`: which answers are right, and whose they are."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rtezoo.data.annotations import Annotations
from rtezoo.data.examples import with_other_splits
from rtezoo.data.labels import mapped
from rtezoo.data.ranking.candidates import read_candidate_rows
from rtezoo.data.ranking.questions import Questions
from rtezoo.data.soft_labels import TeacherScores, is_made, is_score
from rtezoo.data.splits import Mask, split_name
from rtezoo.data.tables import Row, Source, describe_sources, prefixes, separate, source_name
from rtezoo.data.triplets import question_key
from rtezoo.errors import DataError, argument
from rtezoo.formats.cells import is_blank
from rtezoo.text.labels import ENTAILMENT, NOT_ENTAILMENT, label_key

_RIGHT = ("1", "true", "yes", "right", "correct", "positive", "relevant", ENTAILMENT)
_WRONG = ("0", "false", "no", "wrong", "incorrect", "negative", "irrelevant", NOT_ENTAILMENT)
_MEANINGS = dict.fromkeys(_WRONG, 0) | dict.fromkeys(_RIGHT, 1)
_ALL_RIGHT = argument("columns", {"label": "-"})


def read_questions(
    source: Source,
    *,
    split: str | None = None,
    columns: Mapping[str, str] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    code_page: str | None = None,
    soft_labels: bool = False,
) -> Questions:
    """Reads questions and their candidates. In a table without labels, every answer is right.

    Args:
        source: A path, a list of paths to join, a data frame or rows.
        split: What to take from a folder or by a split column: "train", "dev" or "test". By
            default, a folder's test split and all of a table.
        columns: Maps `question`, `answer`, `negative`, `label`, `question_id` or `split` to a
            column's name or number. The label "-" says that there is none.
        label_map: Renames labels, to 1 for right, 0 for wrong or `-` to skip.
        code_page: The files' code page, if they are not in Unicode.
        soft_labels: Read any teacher's scores too. A row that has one needs no label.
    """
    sources = separate(source)
    read = Annotations(columns, label_map, TeacherScores() if soft_labels else None)
    texts: dict[str, int] = {}
    index, numbers, second = _QuestionIndex(), array("i"), array("i")
    for number, (each, prefix) in enumerate(zip(sources, prefixes(sources), strict=True)):
        rows = read_candidate_rows(
            each, split=split or "test", columns=columns, code_page=code_page, prefix=prefix
        )
        rows = _with_labels(rows, _all_right(columns), soft_labels)
        for row in read.read(prefix + source_name(each), rows):
            numbers.append(index.add(number, row))
            second.append(texts.setdefault(row.second, len(texts)))

    keys, groups = index.keys(), np.asarray(numbers, np.int32)
    first = np.array([texts.setdefault(text, len(texts)) for text, *_ in keys], np.int32)[groups]
    in_order = sorted(texts)
    place = np.argsort([texts[text] for text in in_order]).astype(np.int32)
    unlabelled = Questions(
        texts=in_order,
        first=place[first],
        second=place[np.asarray(second, np.int32)],
        labels=("wrong", "right"),
        targets=np.full(len(groups), -1, np.int32),
        skipped=0,
        source=describe_sources(sources),
        long_texts=read.long_texts,
        lines=read.lines,
        groups=np.argsort(sorted(range(len(keys)), key=keys.__getitem__)).astype(np.int32)[groups],
    )
    parts = {name: _labelled(unlabelled, read, marks) for name, marks in read.splits(split).items()}
    return with_other_splits(parts, split)


def with_faq_labels(rows: list[Row], columns: Mapping[str, str] | None) -> list[Row]:
    """Labels a teacher's rows right if they are an FAQ: one answer a question, or said to be."""
    has_one_each = len({row.first for row in rows}) == len(rows)
    if _all_right(columns) or (has_one_each and not any(row.label for row in rows)):
        return [row._replace(label=row.label or _faq_label(row)) for row in rows]
    return rows


def _labelled(pairs: Questions, read: Annotations[TeacherScores], rows: Mask) -> Questions:
    """Returns the usable pairs among `rows`, in order."""
    spellings, has_score = read.spellings, read.has_soft_label & rows
    counts = np.bincount(spellings[rows], minlength=len(read.tally.names))
    origins, classes = read.tally.settle(counts.tolist())
    meanings = [_meaning(label, where) for label, where in origins.items()]
    targets = np.array([*meanings, -1], np.int32)[np.array(classes, int)[spellings]]
    if not (rows & (targets == 1) | has_score).any():
        raise DataError(f"{pairs.source}: none of its {rows.sum():,} rows holds a right answer.")
    usable, teacher = rows & (targets >= 0) | has_score, read.teacher if has_score.any() else None
    order = np.lexsort((targets, pairs.second, pairs.groups))
    return replace(
        pairs,
        targets=targets,
        skipped=int((rows & ~usable).sum()),
        teacher=teacher.scores() if teacher else None,
        augmented=bool(teacher and teacher.augmented),
    ).select(order[usable[order]])


class _QuestionIndex:
    """Numbers questions as they are read. An id holds within its source and split."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, int, str], int] = {}
        self._spellings: dict[str, str] = {}
        self._named: dict[tuple[int, str, str], str] = {}

    def add(self, source: int, row: Row) -> int:
        text, name = question_key(row.first), row.ids.get("question_id", "")
        self._spellings[text] = min(self._spellings.get(text, row.first), row.first)
        scope = source, split_name(row.ids.get("split", "")) or "", name
        if name and self._named.setdefault(scope, text) != text:
            raise DataError(
                f"{row.where}: question {name} was {self._named[scope][:60]!r} further up. "
                "Give each question one text, and its own id."
            )
        return self._numbers.setdefault((text, source, name), len(self._numbers))

    def keys(self) -> list[tuple[str, int, str]]:
        """Returns each question's text, source and id."""
        return [(self._spellings[text], source, name) for text, source, name in self._numbers]


def _all_right(columns: Mapping[str, str] | None) -> bool:
    """Whether the user has said that there is no label column."""
    return (columns or {}).get("label") == "-"


def _faq_label(row: Row) -> str:
    """In an FAQ every answer is right, but a row without one, or a made one, has no label."""
    return "1" if row.second.strip() and not is_made(row) else ""


def _with_labels(rows: Iterable[Row], all_right: bool, soft_labels: bool) -> Iterator[Row]:
    """Gives an FAQ's rows their label. Labels under an unusual name must not pass for none."""
    unlabelled: list[Row] = []
    has_labels = False
    previous = ""
    for row in rows:
        if previous and not row.first.strip() and row.second.strip():
            raise DataError(f"{row.where}: the question is empty. Repeat it on each of its rows.")
        previous = row.first.strip() or previous
        if all_right:
            yield row._replace(label=row.label or _faq_label(row))
        elif row.label is None:
            unlabelled.append(row)
        else:
            has_labels = True
            yield row
    if unlabelled and not has_labels:
        if not any(map(is_score, unlabelled[0].cells)):
            _refuse_hidden_labels(unlabelled)
        elif not soft_labels:
            raise DataError(
                f"{unlabelled[0].where}: there is a teacher's score, but no label to be scored on. "
                f"Give labelled pairs, or {_ALL_RIGHT} if all answers are right."
            )
    for row in unlabelled:
        is_scored = any(is_score(key) and not is_blank([cell]) for key, cell in row.cells.items())
        yield row if has_labels or is_scored else row._replace(label=_faq_label(row))


def _refuse_hidden_labels(rows: list[Row]) -> None:
    """A column of a few values that differ within a question may say which answers are wrong."""
    questions = len({row.first for row in rows})
    for name in rows[0].cells:
        values = [str(row.cells.get(name)) for row in rows]
        is_text = values in ([row.first for row in rows], [row.second for row in rows])
        is_text |= all(map(split_name, values))
        varies = len(set(zip((row.first for row in rows), values, strict=True))) > questions
        if varies and not is_text and len(set(values)) <= min(5, len(rows) // 2 + 1):
            raise DataError(
                f"{rows[0].where}: there is no label column, so every answer would count as "
                f"right, but {name!r} looks like one. Give {argument('columns', {'label': name})}, "
                f"or {_ALL_RIGHT} if all are right."
            )


def _meaning(label: str, where: str) -> int:
    if label_key(label) not in _MEANINGS:
        raise DataError(
            f"{where}: is an answer labelled {label[:60]!r} right or wrong? Say so with "
            f"{mapped(label[:60], '1')} or {mapped(label[:60], '0')}. If this is a triplet's wrong "
            f"answer, name its column with {argument('columns', {'negative': 'COLUMN'})}."
        )
    return _MEANINGS[label_key(label)]
