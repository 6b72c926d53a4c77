"""The rows that `rtezoo label` reads, and the table that it writes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from rtezoo.data import soft_labels
from rtezoo.data.annotations import Annotations
from rtezoo.data.labels import mapped
from rtezoo.data.layouts import Layout, Pair
from rtezoo.data.ranking.candidates import split_files
from rtezoo.data.tables import Row, Source, describe_sources, separate, source_name
from rtezoo.distillation.teachers import Teacher
from rtezoo.errors import DataError
from rtezoo.tasks.base import Task
from rtezoo.text.labels import NOT_ENTAILMENT, STANDARD_LABELS, label_keys


class OutputRow(NamedTuple):
    """A row to write, less the teacher's outputs. `augmentation` says how a new pair was made."""

    pair: Pair
    label: str = ""
    question_id: str = ""
    augmentation: str = ""


def read_training_rows(
    data: Source, teacher: Teacher, label_map: Mapping[Any, Any] | None, **reading: Any
) -> tuple[list[OutputRow], list[Pair]]:
    """Returns the rows to label, and the pairs that a split column keeps for dev and test."""
    sources, rows = separate(data), []
    read: Annotations[Any] = Annotations(reading["columns"], label_map)
    for number, source in enumerate(sources, 1):
        given = teacher.task.rows(source, split="train", labelled=True, **reading)
        for row in read.read(source_name(source), given):
            name = row.ids.get("question_id", "")
            name = f"{number}:{name}" if name and len(sources) > 1 else name
            rows.append(row._replace(cells={}, ids={"question_id": name}))
    if not rows:
        raise DataError(f"{describe_sources(sources)} holds no pairs.")
    is_train = read.splits("train", needs_label=False)["train"]
    held_out = [row.pair for row in compress(rows, read.is_pair & ~is_train)]
    labels = compress(_labels(read, teacher.labels, is_train), is_train)
    rows = [
        r._replace(label=each) for r, each in zip(compress(rows, is_train), labels, strict=True)
    ]
    teacher.check_lengths(rows)
    rows = teacher.task.with_implied_labels(rows, reading["columns"])
    return [OutputRow(row.pair, row.label or "", row.ids["question_id"]) for row in rows], held_out


def read_held_out(exclude: Source, task: Task, **reading: Any) -> Iterator[Pair]:
    """Yields all pairs of `exclude` but those that a split column or a folder marks as train."""
    for source in separate(exclude):
        files: list[Source] = [
            path for split, path in split_files(source).items() if split != "train"
        ]
        for each in files or [source]:
            read: Annotations[Any] = Annotations(reading["columns"], None)
            rows: Iterator[Row] = task.rows(each, split="train", **reading)  # So none are drawn.
            rows = read.read(source_name(each), (row._replace(label=None) for row in rows))
            pairs = [row.pair for row in rows]
            yield from compress(pairs, read.held_out())


def with_teacher_outputs(
    rows: Sequence[OutputRow],
    outputs: np.ndarray,
    labels: Sequence[str],
    layout: Layout,
    columns: Mapping[str, str],
) -> Iterator[dict[str, Any]]:
    """Yields each row's cells. A column that no row fills is left out."""
    theirs = [*map(soft_labels.PROBABILITY.format, labels)] or [soft_labels.SCORE]
    optional = {"label": "label", "question_id": "question_id"}
    optional[soft_labels.AUGMENTATION] = "augmentation"
    used = {role: part for role, part in optional.items() if any(getattr(r, part) for r in rows)}
    header = _header([*layout.texts, *used, *theirs], columns)
    for row, output in zip(rows, outputs, strict=True):
        cells: dict[str, Any] = dict(zip(layout.texts, row.pair, strict=True), split="train")
        cells |= {role: getattr(row, part) for role, part in used.items()}
        cells |= {role: float(f"{p:.5g}") for role, p in zip(theirs, output.tolist(), strict=True)}
        yield {name: cells.get(role, "") for name, role in header.items()}


def _labels(read: Annotations, theirs: Sequence[str], is_train: np.ndarray) -> np.ndarray:
    """Returns each row's label as it will be written, if training will match it to the teacher's.

    A two-way neutral is written as `not_entailment`, since files are joined in the output.
    """
    tally, spellings = read.tally, read.spellings
    labels = np.array(tally.spellings, object)[spellings]
    if not theirs:
        return labels
    known = {*label_keys(filter(None, map(tally.name, theirs)))}
    is_rest = np.zeros(len(labels), bool)
    if known <= {*STANDARD_LABELS}:
        known.add(NOT_ENTAILMENT)
        labels[is_rest := read.neutral_as_rest()] = NOT_ENTAILMENT
    keys = tally.keys
    for spelling in np.unique(spellings[is_train & ~is_rest]):
        if (name := tally.names[spelling]) and keys[spelling] not in known:
            raise DataError(
                f"The data has the label {name!r}, and the teacher only {list(theirs)}. Give both "
                f"the same names, as in {mapped(theirs[0], name)}, here and to train."
            )
    return labels


def _header(roles: Sequence[str], columns: Mapping[str, str]) -> dict[str, str]:
    """Returns each column's name and role, such that the input's `columns` fit the output too."""
    given = {role: str(column).strip() for role, column in columns.items() if column != "-"}
    places = {role: int(column) - 1 for role, column in given.items() if column.isdecimal()}
    names = {role: column for role, column in given.items() if role not in places}
    order = [role for role in dict.fromkeys([*roles, *given]) if role not in places]
    for role in sorted(places, key=places.__getitem__):
        order += (f"unused_{n + 1}" for n in range(len(order), places[role]))
        order.insert(places[role], role)
    return {names.get(role, role): role for role in order}
