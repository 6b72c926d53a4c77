"""Turns the rows of a sheet or a delimited file into records: cells by column name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from rtezoo.errors import DataError
from rtezoo.formats.cells import is_blank, unescaped

Record = tuple[str, Mapping[Any, object]]
"""Where a row stands, as in `train.csv:12`, and its cells by column name."""

HEADER_ROWS = 50
"""The header is looked for in this many rows from the top."""


class HeaderFinder(Protocol):
    """What a reader asks of its caller, who knows which columns are wanted."""

    @property
    def header_optional(self) -> bool:
        """Whether a table in which no header is found is read from its first row."""

    def is_header(self, cells: Sequence[str]) -> bool:
        """Tells whether a row of cells names the columns."""

    def no_header(self, names: Sequence[str], where: str) -> DataError:
        """Returns the error for a table without a header, given its likeliest row."""

    def is_escaped(self, names: Sequence[str]) -> bool:
        """Tells whether a table with these columns came from `write_rows`."""

    def cells_needed(self, names: Sequence[str], where: str) -> int:
        """Returns how many cells a row must have to reach every column that is used."""


def column_names(header: Iterable[object]) -> list[str]:
    """Names each column once, so that unnamed and repeated ones keep their cells.

    A repeat gets trailing underscores, which matching ignores: it still counts as a rival.
    """
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = f"column {number}" if is_blank([cell]) else str(cell)
        while name in names:
            name += "_"
        names[name] = None
    return list(names)


def grid_records(
    name: str,
    header: Sequence[str],
    rows: Iterable[tuple[int, Sequence[object]]],
    finder: HeaderFinder,
) -> Iterator[Record]:
    """Yields the numbered `rows` below `header`, less empty lines and repeats of the header.

    A row of empty cells is a record. So, in a table of one column, is the column's name.
    """
    if finder.is_escaped(column_names(header)):
        rows = ((number, _unescaped(cells)) for number, cells in rows)
        header = [*map(unescaped, header)]
    names = column_names(header)
    width = needed = 0
    for number, cells in rows:
        where = f"{name}:{number}"
        if is_blank(cells):
            if len(cells) >= min(2, len(names)):
                yield where, dict.fromkeys(names, "")
            continue
        if len(names) > 1 and _repeats(header, cells):
            continue
        if not width:
            # A delimiter may end every row but the header.
            width = len(cells) if is_blank(cells[len(names) :]) else len(names)
            needed = finder.cells_needed(names, where)
        if needed <= len(cells) < len(names):  # Some programs leave off empty cells at the end.
            cells = [*cells, *[""] * (len(names) - len(cells))]
        elif len(cells) != len(names) and not (
            len(names) < len(cells) == width and is_blank(cells[len(names) :])
        ):
            cells = _without_votes(names, cells, where)
        yield where, dict(zip(names, cells, strict=False))


def _unescaped(cells: Sequence[object]) -> list[object]:
    return [unescaped(cell) if isinstance(cell, str) else cell for cell in cells]


def _repeats(header: Sequence[object], cells: Sequence[object]) -> bool:
    """Files joined with `cat` repeat their header, and their byte-order mark."""
    return cells[1:] == header[1:] and str(cells[0]).lstrip("\ufeff") == str(header[0])


def _without_votes(names: list[str], cells: Sequence[object], where: str) -> list[object]:
    """Mends the one row of another width that is meant so, and refuses any other.

    GLUE's SNLI training file puts up to four more votes between `label1` and `gold_label`.
    """
    extra = len(cells) - len(names)
    if names[-2:] == ["label1", "gold_label"] and 0 < extra <= 4:
        return [*cells[: len(names) - 1], cells[-1]]
    fix = (
        "Put double quotes around a cell that holds the delimiter."
        if extra > 0
        else "Add the missing cells, or put double quotes around a cell that holds a line break."
    )
    raise DataError(
        f"{where}: expected {len(names)} cells, got {len(cells)}, "
        f"starting with {str(cells[0])[:40]!r}. {fix}"
    )
