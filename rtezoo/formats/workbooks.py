"""Finds the table in an Excel workbook."""

import io
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from zipfile import BadZipFile

from rtezoo.errors import DataError
from rtezoo.formats.cells import is_blank
from rtezoo.formats.files import open_bytes
from rtezoo.formats.headers import HEADER_ROWS, HeaderFinder, Record, column_names, grid_records
from rtezoo.formats.xlsx import Sheet, Workbook

# Longer runs of empty rows and columns are closed up, so that a far-off cell costs nothing.
_MOST_EMPTY_ROWS, _MOST_EMPTY_COLUMNS = 1000, 100


class _Table:
    """A sheet's filled rows, and the header among them. `header_row` is 0 if there is none."""

    def __init__(self, sheet: Sheet, finder: HeaderFinder) -> None:
        self._sheet, self._finder = sheet, finder
        self._numbers = sorted(n for n, row in sheet.items() if not is_blank(row.values()))
        self._columns = [*_with_gaps(sorted(set().union(*sheet.values())), 0, _MOST_EMPTY_COLUMNS)]
        self.top = {n: [*map(str, self._cells(sheet[n]))] for n in self._numbers[:HEADER_ROWS]}
        self.header_row = next((n for n, names in self.top.items() if finder.is_header(names)), 0)

    def records(self, name: str) -> Iterator[Record]:
        """Yields the rows below the header. One with only a note beside the table is blank."""
        header = self.top.get(self.header_row, [""] * len(self._columns))
        named = (place for place, cell in enumerate(header, 1) if cell.strip())
        width = max([*named, self._finder.cells_needed(column_names(header), name)])
        last = self._columns[width - 1]
        filled = {
            number: self._sheet[number]
            for number in self._numbers
            if number > self.header_row and min(self._sheet[number]) <= last
        }
        numbers = _with_gaps(filled, self.header_row, _MOST_EMPTY_ROWS)
        rows = ((number, self._cells(filled.get(number, {}))) for number in numbers)
        return grid_records(name, header, rows, self._finder)

    def _cells(self, row: Mapping[int, object]) -> list[object]:
        return [row.get(column, "") for column in self._columns]


def read_workbook(path: Path, finder: HeaderFinder) -> Iterator[Record]:
    """Yields the records of the one visible sheet that holds the table."""
    tables = {title: _Table(sheet, finder) for title, sheet in _read_sheets(path).items()}
    tables = {title: table for title, table in tables.items() if table.top}
    if not tables:
        raise DataError(f"{path.name} is empty. Give a file with a header and a row for each pair.")
    titles = [title for title, table in tables.items() if table.header_row]
    if not titles and not finder.header_optional:
        top = next(iter(tables.values())).top.values()
        raise finder.no_header(min(top, key=lambda names: names.count("")), path.name)
    titles = titles or [*tables]
    if len(titles) > 1:
        raise DataError(
            f"{path.name}: the sheets {titles} could each hold the pairs. Save the one that you "
            "want as a file of its own."
        )
    yield from tables[titles[0]].records(path.name)


def _read_sheets(path: Path) -> dict[str, Sheet]:
    with open_bytes(path) as stream:
        content = io.BytesIO(stream.read())
    try:
        return dict(Workbook(content).visible_sheets())
    except (BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, RuntimeError) as error:
        raise DataError(
            f"{path.name}: not a readable Excel workbook ({error}). Save it again as .xlsx, "
            "without a password."
        ) from error


def _with_gaps(numbers: Iterable[int], previous: int, longest: int) -> Iterator[int]:
    """Yields rising `numbers`, and those between them where no more than `longest` are missing."""
    for number in numbers:
        yield from range(previous + 1 if number - previous <= longest + 1 else number, number + 1)
        previous = number
