"""Turns the rows of a sheet or a delimited file into records: cells by column name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rtezoo.errors import DataError

Record = tuple[str, Mapping[Any, object]]
"""Where a row stands, as in `train.csv:12`, and its cells by column name."""

HEADER_ROWS = 50
"""The header is looked for in this many rows from the top."""


def is_blank(cells: Iterable[object]) -> bool:
    """Tells whether no cell holds anything but spaces."""
    return all(cell is None or not str(cell).strip() for cell in cells)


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
    name: str, header: Sequence[object], rows: Iterable[tuple[int, Sequence[object]]]
) -> Iterator[Record]:
    """Yields the numbered `rows` below `header`, less blank ones and repeats of the header.

    In a table of one column, an empty text or the column's name may well be meant.
    """
    names = column_names(header)
    width = 0
    for number, cells in rows:
        is_lone_text = len(header) == len(cells) == 1 and cells[0] is not None
        if not is_lone_text and (is_blank(cells) or _repeats(header, cells)):
            continue
        if not width:
            # A delimiter may end the header alone, or every row but the header.
            spare = header[len(cells) :] or cells[len(header) :]
            width = len(cells) if is_blank(spare) else len(header)
        if len(cells) != len(names) and (len(cells) != width or not is_blank(cells[len(names) :])):
            cells = _without_votes(names, cells, f"{name}:{number}")
        yield f"{name}:{number}", dict(zip(names, cells, strict=False))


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
