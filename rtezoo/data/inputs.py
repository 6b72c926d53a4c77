"""The one reader of the texts that Python callers give a run, by name wherever there are names.

A source is a data frame, an Arrow table, a data set, a dict of columns, an array, a `Path`, or any
iterable of rows. A missing value is empty text, as an empty cell of a file is.
"""

import os
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import numpy as np

from rtezoo.data.columns import Columns
from rtezoo.data.layouts import Layout, Pair
from rtezoo.data.records import field_names, python_record, python_rows
from rtezoo.data.tables import RowReader, read_rows, read_texts
from rtezoo.errors import DataError
from rtezoo.formats.files import local_path
from rtezoo.formats.frames import as_frame


def read_pairs(
    source: Any, layout: Layout, columns: Mapping[str, str] | None = None
) -> Iterator[Pair]:
    """Yields the two texts of each row. A row without names is a pair, in the layout's order."""
    if isinstance(source, str | bytes):
        raise DataError(
            f"Expected a list of ({', '.join(layout.texts)}) pairs, but got the single text "
            f"{source!r:.60}. To read a file, give a pathlib.Path."
        )
    if isinstance(source, os.PathLike):
        rows = read_rows(source, columns=columns, layout=layout, labelled=False, keep_blank=True)
        yield from (row.pair for row in rows)
        return
    finder = Columns(columns, layout, labelled=False)
    reader, by_place = RowReader(finder), not finder.given
    for number, row in enumerate(python_rows(source, finder), 1):
        if by_place and type(row) in (tuple, list) and len(row) == 2:
            first, second = row
            if type(first) is type(second) is str:
                yield first, second
                continue
        yield reader.pair(*python_record(number, row, finder, takes_label=False))


def read_strings(
    source: Any, layout: Layout, columns: Mapping[str, str] | None = None
) -> Iterator[str]:
    """Yields each text of a list, or of the column of a table that the layout's one role names."""
    if isinstance(source, str | bytes):
        raise DataError("Expected a list of texts, but got one. Put it in a list.")
    if isinstance(source, os.PathLike):
        yield from (row.first for row in read_texts(local_path(source), layout, columns))
        return
    finder = Columns(columns, layout, labelled=False)
    reader = RowReader(finder)
    for number, row in enumerate(python_rows(source, finder), 1):
        if type(row) is str:
            yield row
        else:
            yield reader.pair(*python_record(number, row, finder, takes_label=False))[0]


def holds_pairs(source: Any, layout: Layout, columns: Mapping[str, str] | None = None) -> bool:
    """Tells pairs from single texts: they have two columns, or a pair's names among more.

    It looks at the first row, so `source` must not be an iterator.
    """
    finder = Columns(columns, layout, labelled=False)
    if (frame := as_frame(source)) is not None:
        names = frame.names
    elif isinstance(source, np.ndarray) and source.ndim == 2:
        names = range(source.shape[1])
    else:
        row = next(iter(python_rows(source, finder)), "")
        if isinstance(row, str | bytes) or not isinstance(row, Sized):
            return False
        names = [*row.keys()] if hasattr(row, "keys") else field_names(row) or range(len(row))
    return len(names) == 2 or finder.finds_texts([*map(str, names)])
