"""Turns any source into records: a file of any format or public layout, or rows in memory."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from rtezoo.data.columns import Columns
from rtezoo.data.layouts import PAIRS, Layout
from rtezoo.data.public import insuranceqa
from rtezoo.data.public.trecqa import read_trecqa
from rtezoo.errors import DataError
from rtezoo.formats.cells import is_blank, is_list
from rtezoo.formats.files import format_suffix, local_path, read_lines
from rtezoo.formats.frames import Frame, as_frame, python_values
from rtezoo.formats.headers import Record, column_names, grid_records
from rtezoo.formats.readers import TABLE_SUFFIXES, read_file

_PARALLEL_NAME = re.compile(r"(?:s1|s2|labels)(\.(?:train|dev|test).*)")
_WIKIQA_TEXT = re.compile(r"wikiqa-(?:train|dev|test).*\.txt(?:\.gz)?", re.IGNORECASE)


class Positional(dict[str, object]):
    """The cells of a row that came without names, under the roles that their places give them."""


def read_records(
    source: Any, finder: Columns, code_page: str | None = None, keep_blank: bool = False
) -> Iterator[Record]:
    """Yields each row's cells by name. A file's blank rows come only with `keep_blank`."""
    if isinstance(source, str | os.PathLike):
        records = _file_records(local_path(source), finder, code_page)
        return records if keep_blank else (r for r in records if not is_blank(r[1].values()))
    rows = enumerate(python_rows(source, finder), 1)
    return (python_record(number, row, finder) for number, row in rows)


def python_rows(source: Any, finder: Columns) -> Iterable[Any]:
    """Returns the rows of a table in memory, or the items of any other iterable."""
    if (frame := as_frame(source)) is not None:
        return _frame_rows(frame, finder)
    if not isinstance(source, Iterable) or (isinstance(source, np.ndarray) and not source.ndim):
        raise DataError(
            f"Cannot read rows from {source!r:.60}. Give a data frame, a dict of "
            f"columns, or a list of {_row_form(finder.layout)}."
        )
    return source.tolist() if isinstance(source, np.ndarray) else python_values(source)


def python_record(number: int, row: Any, finder: Columns, takes_label: bool = True) -> Record:
    """Names the cells of a row in memory: by its own names if it has any, and else by place."""
    where, layout = f"row {number}", finder.layout
    if isinstance(row, Mapping):
        return where, row
    if type(row) not in (tuple, list):
        if hasattr(row, "keys"):  # A row of pandas or sqlite3.
            return where, dict(row)
        if names := field_names(row):
            if not 0 <= len(names) - len(layout.texts) <= takes_label or finder.finds_texts(names):
                return where, dict(zip(names, row, strict=True))
            order = finder.implied_order(names[: len(layout.texts)], where)
            row = [row[place] for place in (*order, *range(len(order), len(names)))]
    if is_list(row):
        if any(map(str.isdecimal, finder.given.values())):
            header = column_names([*layout.texts, "label", *[None] * len(row)])
            return where, dict(zip(header, row, strict=False))
        if 0 <= len(row) - len(layout.texts) <= takes_label:
            return where, Positional(zip(layout.roles, row, strict=False))
    elif len(layout.texts) == 1:
        return where, Positional({layout.texts[0]: row})
    labelled = ", with or without a label at the end" * takes_label
    raise DataError(
        f"{where}: expected a list of {_row_form(layout)}, but it holds {row!r:.60}. Give each "
        f"row in that form{labelled}, or as a dict."
    )


def _row_form(layout: Layout) -> str:
    return f"({', '.join(layout.texts)}) pairs" if len(layout.texts) > 1 else "texts"


def field_names(row: Any) -> tuple[str, ...]:
    """Returns the names in a named tuple, a row of Spark, or a row of a structured array."""
    if isinstance(row, np.void):
        return row.dtype.names or ()
    return tuple(getattr(row, "_fields", None) or getattr(row, "__fields__", ()))


def _frame_rows(frame: Frame, finder: Columns) -> Iterable[Any]:
    if [*frame.names] == [*range(len(frame.names))]:  # pandas numbers columns that have no names.
        return frame.rows
    names = column_names(frame.names)
    if len(names) == len(finder.layout.texts) and not finder.finds_texts(names):
        order = finder.implied_order(names, "the table")
        return (tuple(cells[place] for place in order) for cells in frame.rows)
    return (dict(zip(names, cells, strict=True)) for cells in frame.rows)


def _file_records(path: Path, finder: Columns, code_page: str | None) -> Iterator[Record]:
    suffix = format_suffix(path)
    if suffix == ".xml":
        return read_trecqa(path, code_page)
    if insuranceqa.holds_questions(path):
        return insuranceqa.read_insuranceqa(path)
    if _WIKIQA_TEXT.fullmatch(path.name):
        lines = enumerate(read_lines(path, code_page), 1)
        rows = ((number, line.rstrip("\n").split("\t")) for number, line in lines)
        return grid_records(path.name, ["question", "answer", "label"], rows, finder)
    if suffix not in TABLE_SUFFIXES and (parallel := _PARALLEL_NAME.fullmatch(path.name)):
        return _read_parallel(path, parallel[1], code_page)
    return read_file(path, finder, code_page)


def _read_parallel(path: Path, ending: str, code_page: str | None) -> Iterator[Record]:
    """Reads InferSent's `s1.X`, `s2.X` and `labels.X`, which match line by line."""
    paths = [path.with_name(stem + ending) for stem in ("s1", "s2", "labels")]
    if path != paths[2] and not paths[2].exists():
        paths.pop()
    for number, lines in enumerate(zip_longest(*(read_lines(p, code_page) for p in paths)), 1):
        if None not in lines:
            texts = (line.rstrip("\n") for line in lines)
            yield f"{path.name}:{number}", dict(zip(PAIRS.roles, texts, strict=False))
        elif not is_blank(lines):
            raise DataError(
                f"{paths[lines.index(None)].name} ends before line {number}. Give "
                f"{', '.join(each.name for each in paths)} the same number of lines."
            )
