"""Reads the table of pairs in an Excel workbook."""

import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rtezoo.errors import DataError
from rtezoo.formats.cells import is_blank
from rtezoo.formats.files import open_bytes
from rtezoo.formats.headers import HEADER_ROWS, HeaderFinder, Record, grid_records

_Grid = list[list[object]]


def read_workbook(path: Path, finder: HeaderFinder) -> Iterator[Record]:
    """Yields the records of the one visible sheet that holds pairs."""
    sheets = {
        sheet.title: _grid(sheet)
        for sheet in _load(path).worksheets
        if sheet.sheet_state == "visible"
    }
    sheets = {title: grid for title, grid in sheets.items() if not all(map(is_blank, grid))}
    if not sheets:
        raise DataError(f"{path.name} is empty. Give a file with a header and a row for each pair.")
    headers = {title: _header_number(grid, finder) for title, grid in sheets.items()}
    titles = [title for title, number in headers.items() if number]
    if not titles and not finder.header_optional:
        top = next(iter(sheets.values()))[:HEADER_ROWS]
        fullest = min(top, key=lambda cells: cells.count(None))
        raise finder.no_header(_names(fullest), path.name)
    titles = titles or list(sheets)
    if len(titles) > 1:
        raise DataError(
            f"{path.name}: the sheets {titles} could each hold the pairs. Save the one that you "
            "want as a file of its own."
        )
    grid, number = sheets[titles[0]], headers[titles[0]]
    header = grid[number - 1] if number else [None] * len(grid[0])
    yield from grid_records(path.name, _names(header), enumerate(grid[number:], number + 1), finder)


def _load(path: Path) -> Any:
    import openpyxl

    with open_bytes(path) as stream:
        content = io.BytesIO(stream.read())
    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles, which go unread.
            return openpyxl.load_workbook(content, data_only=True)
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise DataError(
            f"{path.name}: not a readable Excel workbook ({error}). Save it again as .xlsx, "
            "without a password."
        ) from error


def _grid(sheet: Any) -> _Grid:
    """Returns a sheet's values. A cell merged down several rows belongs to each of them."""
    grid = [list(cells) for cells in sheet.iter_rows(min_row=1, min_col=1, values_only=True)]
    for merged in sheet.merged_cells.ranges:
        column = merged.min_col - 1
        for cells in grid[merged.min_row : merged.max_row]:
            cells[column] = grid[merged.min_row - 1][column]
    return grid


def _header_number(grid: _Grid, finder: HeaderFinder) -> int:
    """Returns the header's row number, or 0 if there is none."""
    numbered = enumerate(grid[:HEADER_ROWS], 1)
    return next((number for number, cells in numbered if finder.is_header(_names(cells))), 0)


def _names(cells: list[object]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells]
