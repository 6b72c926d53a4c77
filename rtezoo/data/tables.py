"""The one way in for tables of sentence pairs: files, data frames and rows in memory."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import starmap
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from rtezoo.config import MAX_TOKENS
from rtezoo.data.columns import Columns, IfPresent
from rtezoo.data.layouts import PAIRS, Layout, Pair
from rtezoo.data.records import Positional, read_records
from rtezoo.errors import DataError, argument
from rtezoo.formats.cells import Category, cell_text, is_blank, is_list
from rtezoo.formats.files import format_suffix, local_path, read_lines
from rtezoo.formats.frames import as_frame
from rtezoo.formats.headers import Record, column_names
from rtezoo.text.labels import tidy_label

Source = str | os.PathLike[str] | Iterable[Any]
"""A path, a table in memory, or rows: mappings or `(premise, hypothesis[, label])` tuples."""

Cells = Mapping[Any, object]
_ABSENT = object()


class Row(NamedTuple):
    """One pair. `label` is None if it has no such cell; `-` and `-1` are kept. `ids` is by role.

    A label that its table stores as a code with a name is a `Category`.
    """

    where: str
    first: str
    second: str
    label: str | None
    cells: Mapping[str, object]
    ids: Mapping[str, str]

    @property
    def pair(self) -> Pair:
        return self.first, self.second

    @property
    def is_blank(self) -> bool:
        """Whether all its cells are empty, in every column."""
        return is_blank(self.cells.values())

    def long_texts(self) -> dict[str, str]:
        """Returns those of its texts that may have too many tokens, each with `where`."""
        if len(self.first) + len(self.second) <= MAX_TOKENS:
            return {}
        return {text: self.where for text in self.pair if len(text) > MAX_TOKENS}


class RowReader:
    """Takes the texts, label and ids out of records, which may differ in their keys."""

    def __init__(self, finder: Columns) -> None:
        self._finder = finder
        self._keys: tuple[object, ...] | None = None
        self._getters: dict[str, Callable[[Cells], object]] = {}
        self._names: list[str] = []
        self._text_places: list[int] = []
        self._ids: list[str] = []
        self._has_label = False

    def read(
        self,
        source: Source,
        code_page: str | None = None,
        prefix: str = "",
        keep_blank: bool = False,
    ) -> Iterator[Row]:
        """Yields the rows of `source`. If it should be labelled, some must have a label."""
        finder, name = self._finder, source_name(source)
        records = read_records(source, finder, code_page, keep_blank)
        yield from self.rows(_prefixed(records, prefix, name) if prefix else records)
        names = self._names
        if finder.labelled and names and not self._has_label and finder.needs_label(names):
            raise finder.no_label(names, name)

    def rows(self, records: Iterable[Record]) -> Iterator[Row]:
        return starmap(self.row, records)

    def row(self, where: str, cells: Cells) -> Row:
        first, second = self.pair(where, cells)
        ids = self._id_cells(where, cells) if self._ids else {}
        return Row(where, first, second, self._label(where, cells), cells, ids)

    def pair(self, where: str, cells: Cells) -> Pair:
        """Returns a record's two texts, or its one text twice."""
        self._update_columns(where, cells)
        roles = self._finder.layout.texts
        return self._text(roles[0], where, cells), self._text(roles[-1], where, cells)

    def _update_columns(self, where: str, cells: Cells) -> None:
        if (keys := (type(cells), *cells)) != self._keys:
            self._find_columns(where, cells)
            self._keys = keys

    def _id_cells(self, where: str, cells: Cells) -> dict[str, str]:
        return {role: tidy_label(self._text(role, where, cells)) for role in self._ids}

    def _find_columns(self, where: str, cells: Cells) -> None:
        keys = [*cells]
        names = self._names = [*map(str, keys)]
        finder = self._finder if isinstance(cells, Positional) else self._finder.for_table(names)
        self._text_places = finder.sentences(names, where)
        places = dict(zip(finder.layout.texts, self._text_places, strict=True))
        places |= (ids := finder.ids(names, where))
        with nullcontext() if finder.labelled else suppress(DataError):
            if (place := finder.label(names, where)) is not None:
                places["label"] = place
        self._ids = [*ids]
        self._getters = {r: cell_getter(keys[p], finder.path(r, names)) for r, p in places.items()}

    def _text(self, role: str, where: str, cells: Cells) -> str:
        cell = self._getters[role](cells)
        if type(cell) is str and cell.isascii():
            return cell
        if cell is _ABSENT:
            raise DataError(
                f"{where}: there is nothing at the path of the "
                f"{self._finder.for_table(self._names).describe(role)}. Check each key and index "
                "in `columns`; a list is counted from 0."
            )
        return cell_text(cell, role, where)

    def _label(self, where: str, cells: Cells) -> str | None:
        if "label" not in self._getters or (cell := self._getters["label"](cells)) is _ABSENT:
            return None
        self._has_label = True
        try:
            return label_text(cell, where)
        except DataError:
            if self._finder.labelled:
                raise
            return None


def read_rows(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    code_page: str | None = None,
    labelled: bool = True,
    layout: Layout = PAIRS,
    prefix: str = "",
    keep_blank: bool = False,
) -> Iterator[Row]:
    """Yields every row of `source`, in order, as it is read.

    Args:
        source: The table.
        columns: Maps a role, such as `premise` or `label`, to a column's name, its 1-based number
            or a dotted path into it.
        code_page: A text file's code page, if it is not in Unicode.
        labelled: Whether the labels will be used, so that a fault in them matters.
        layout: The roles. With one text, it is both `first` and `second`.
        prefix: Put before the file's name in messages.
        keep_blank: Yield a file's blank rows too, so that results line up with its rows.
    """
    return RowReader(Columns(columns, layout, labelled)).read(source, code_page, prefix, keep_blank)


def columns_to_remember(
    source: Source,
    columns: Mapping[str, str] | None,
    layout: Layout,
    code_page: str | None = None,
) -> dict[str, str]:
    """Returns `columns` with names for numbers, where the source has a header and is read again.

    A name still finds its column in a later table that has them in another order.
    """
    # That one table has no label column ("-") says nothing of the next.
    given = {role: str(name).strip() for role, name in (columns or {}).items() if name != "-"}
    numbers = {role: int(column) for role, column in given.items() if column.isdecimal()}
    source, names = separate(source)[0], []
    if numbers and isinstance(source, str | os.PathLike):
        if local_path(source).is_file():
            finder = Columns({r: c for r, c in given.items() if r in layout.roles}, layout)
            names = [*next(read_records(source, finder, code_page), ("", {}))[1]]
    elif numbers and (frame := as_frame(source)) is not None:
        names = column_names(frame.names)
    return given | {
        role: name
        for role, number in numbers.items()
        for name in map(str, names[number - 1 : number])
        if name != f"column {number}" and not name.isdecimal()
    }


def read_texts(
    path: Path,
    layout: Layout,
    columns: Mapping[str, str] | None = None,
    code_page: str | None = None,
) -> Iterator[Row]:
    """Yields each line of a text file, blank ones too, or each row of a table with one text."""
    if not is_plain_text(path, columns):
        yield from read_rows(
            path,
            columns=columns,
            code_page=code_page,
            labelled=False,
            layout=layout,
            keep_blank=True,
        )
        return
    for number, line in enumerate(read_lines(path, code_page), 1):
        text = line.strip()
        yield Row(f"{path.name}:{number}", text, text, None, {layout.texts[0]: text}, {})


def is_plain_text(path: Path, columns: Mapping[str, str] | None) -> bool:
    """Whether `read_texts` takes each line of the file for a text."""
    return (not columns or isinstance(columns, IfPresent)) and format_suffix(path) in (".txt", "")


def separate(source: Any) -> list[Source]:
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


def cell_getter(key: object, path: Sequence[str]) -> Callable[[Cells], object]:
    return (lambda cells: _follow(cells[key], path)) if path else itemgetter(key)


def _follow(value: Any, path: Sequence[str]) -> object:
    """Returns what stands at the end of a path of keys and indices, or `_ABSENT`."""
    try:
        for step in path:
            if isinstance(value, str):  # A CSV file holds nested values as JSON.
                value = json.loads(value)
            value = value[step] if isinstance(value, Mapping) else value[int(step)]
    except (LookupError, TypeError, ValueError, RecursionError):
        return _ABSENT
    return value


def label_text(cell: Any, where: str) -> str:
    """Annotation tools give each row a list of labels, which is empty until it has been seen."""
    if isinstance(cell, Category):
        return cell
    if is_list(cell):
        if len(cell) > 1:
            raise DataError(
                f"{where}: has {len(cell)} labels, {[*cell]!s:.60}, but a pair can have only one. "
                f"Keep one, or take the first with {argument('columns', {'label': 'NAME.0'})}."
            )
        cell = cell[0] if len(cell) else None
    return tidy_label(cell_text(cell, "label", where))
