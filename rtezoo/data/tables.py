"""The one way in for tables of sentence pairs: files, data frames and rows in memory."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rtezoo.config import MAX_TOKENS
from rtezoo.data.columns import Columns
from rtezoo.data.layouts import PAIRS, Layout, Pair
from rtezoo.errors import DataError
from rtezoo.formats.cells import cell_text
from rtezoo.formats.files import format_suffix, read_lines
from rtezoo.formats.headers import Record, column_names
from rtezoo.formats.readers import read_file
from rtezoo.text.labels import tidy_label

Source = str | os.PathLike[str] | Iterable[Any]
"""A path, a data frame, or rows: mappings or `(premise, hypothesis[, label])` tuples."""


class Row(NamedTuple):
    """One pair. `label` is None if it has no such cell; `-` and `-1` are kept. `ids` is by role."""

    where: str
    first: str
    second: str
    label: str | None
    cells: Mapping[str, object]
    ids: Mapping[str, str]

    @property
    def pair(self) -> Pair:
        return self.first, self.second

    def long_texts(self) -> dict[str, str]:
        """Returns those of its texts that may have too many tokens, each with `where`."""
        if len(self.first) + len(self.second) <= MAX_TOKENS:
            return {}
        return {text: self.where for text in self.pair if len(text) > MAX_TOKENS}


def read_rows(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    code_page: str | None = None,
    labelled: bool = True,
    layout: Layout = PAIRS,
    prefix: str = "",
) -> Iterator[Row]:
    """Yields every row of `source`, in order, as it is read.

    Args:
        source: The table.
        columns: Maps a role, such as `premise` or `label`, to a column's name or 1-based number.
        code_page: A text file's code page, if it is not in Unicode.
        labelled: Whether the labels will be used, so that a fault in them matters.
        layout: The roles. With one text, it is both `first` and `second`.
        prefix: Put before the file's name in messages.
    """
    finder = Columns(columns, layout)
    keys: tuple[object, ...] | None = None
    names: list[str] = []
    has_label = False
    records = _records(source, finder, code_page)
    for where, cells in _prefixed(records, prefix, source_name(source)) if prefix else records:
        if tuple(cells) != keys:  # The objects in a JSON file may differ in their keys.
            keys = tuple(cells)
            names = [str(key) for key in keys]
            texts = [keys[place] for place in finder.sentences(names, where)]
            ids = {role: keys[place] for role, place in finder.ids(names, where).items()}
            label_place = _label_place(finder, names, where, labelled)
            has_label |= label_place is not None
        label = None if label_place is None else _label(cells[keys[label_place]], where, labelled)
        yield Row(
            where,
            cell_text(cells[texts[0]], layout.texts[0], where),
            cell_text(cells[texts[-1]], layout.texts[-1], where),
            label,
            cells,
            {role: tidy_label(cell_text(cells[key], role, where)) for role, key in ids.items()},
        )
    if labelled and names and not has_label and finder.needs_label(names):
        raise finder.no_label(names, source_name(source))


def read_texts(
    path: Path,
    layout: Layout,
    columns: Mapping[str, str] | None = None,
    code_page: str | None = None,
) -> Iterator[Row]:
    """Yields each line of a text file, blank ones too, or each row of a table with one text."""
    if not is_plain_text(path, columns):
        yield from read_rows(
            path, columns=columns, code_page=code_page, labelled=False, layout=layout
        )
        return
    for number, line in enumerate(read_lines(path, code_page), 1):
        text = line.strip()
        yield Row(f"{path.name}:{number}", text, text, None, {layout.texts[0]: text}, {})


def is_plain_text(path: Path, columns: Mapping[str, str] | None) -> bool:
    """Whether `read_texts` takes each line of the file for a text."""
    return not columns and format_suffix(path) in (".txt", "")


def separate(source: Source) -> list[Source]:
    """Returns each path of a list of paths, or else the one source."""
    items = source if isinstance(source, list | tuple) else []
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return list(items)
    return [source]


def source_name(source: Source) -> str:
    """Names a source for messages: a file by its name, without its folder."""
    if isinstance(source, str | os.PathLike):
        return Path(source).name
    return "the data frame" if hasattr(source, "columns") else "the given rows"


def prefixes(sources: Sequence[Source]) -> list[str]:
    """Returns the name of each file's folder where its own does not tell it from the others."""
    names = [*map(source_name, sources)]
    return [
        f"{Path(str(source)).resolve().parent.name}/" if names.count(name) > 1 else ""
        for source, name in zip(sources, names, strict=True)
    ]


def describe_sources(sources: Sequence[Source]) -> str:
    return ", ".join(map(str.__add__, prefixes(sources), map(source_name, sources)))


def _prefixed(records: Iterator[Record], prefix: str, name: str) -> Iterator[Record]:
    try:
        yield from ((prefix + where, cells) for where, cells in records)
    except DataError as error:
        if not str(error).startswith(name):
            raise
        raise DataError(f"{prefix}{error}") from error


def _label_place(finder: Columns, names: list[str], where: str, labelled: bool) -> int | None:
    try:
        return finder.label(names, where)
    except DataError:
        if labelled:
            raise
        return None


def _label(cell: object, where: str, labelled: bool) -> str | None:
    try:
        return tidy_label(cell_text(cell, "label", where))
    except DataError:
        if labelled:
            raise
        return None


def _records(source: Any, columns: Columns, code_page: str | None) -> Iterator[Record]:
    if isinstance(source, str | os.PathLike):
        return read_file(Path(source).expanduser(), columns, code_page)
    if hasattr(source, "itertuples"):
        source = _named(source.columns, source.itertuples(index=False, name=None))
    elif hasattr(source, "iter_rows") and hasattr(source, "columns"):
        source = _named(source.columns, source.iter_rows())
    elif hasattr(source, "to_pylist"):
        source = source.to_pylist()
    elif isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise DataError(
            f"Cannot read pairs from a {type(source).__name__}. Give a path, a data frame, or a "
            f"list of rows such as [({', '.join(columns.layout.texts)}, label), ...]."
        )
    return (_record(f"row {number}", row, columns.layout) for number, row in enumerate(source, 1))


def _named(header: Iterable[object], rows: Iterable[Sequence[object]]) -> Iterator[dict[str, Any]]:
    names = column_names(header)
    return (dict(zip(names, cells, strict=True)) for cells in rows)


def _record(where: str, row: Any, layout: Layout) -> Record:
    if isinstance(row, Mapping):
        return where, row
    if hasattr(row, "_asdict") and Columns(layout=layout).is_header(row._fields):
        return where, row._asdict()
    if isinstance(row, tuple | list | np.ndarray) and len(row) in (2, 3):
        return where, dict(zip(layout.roles, row, strict=False))
    texts = ", ".join(layout.texts)
    raise DataError(
        f"{where}: got {repr(row)[:60]}. Give each row as a mapping, a ({texts}) pair or a "
        f"({texts}, label) triple."
    )
