"""Reads text whose cells are divided by tabs, commas, semicolons or bars."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from rtezoo.errors import DataError
from rtezoo.formats.cells import is_blank
from rtezoo.formats.files import format_suffix, read_lines
from rtezoo.formats.headers import HEADER_ROWS, HeaderFinder, Record, grid_records
from rtezoo.formats.tabs import split_tabs

_DELIMITERS = "\t;,|"
_SEP_LINE = re.compile(r'"?sep=(.)"?[\s,;]*', re.IGNORECASE)
_LONGEST_CELL = 2**31 - 1


def read_delimited(path: Path, finder: HeaderFinder, code_page: str | None) -> Iterator[Record]:
    """Yields the records of a CSV or TSV file. The header, not the suffix, shows the delimiter."""
    csv.field_size_limit(_LONGEST_CELL)
    lines = enumerate(read_lines(path, code_page), 1)
    head = list(islice(lines, HEADER_ROWS))
    delimiters = _DELIMITERS
    if head and (declared := _SEP_LINE.fullmatch(head[0][1])):
        delimiters, head = declared[1], head[1:]
    filled = [line for _, line in head if line.strip()]
    if not filled:
        raise DataError(f"{path.name} is empty. Give a file with a header and a row for each pair.")

    # A table of one column shows no delimiter, so there the suffix decides.
    likely = "," if format_suffix(path) == ".csv" and "," in delimiters else ""
    if found := _find_header(head, likely + delimiters, finder):
        start, delimiter = found
        header = _split(head[start][1], delimiter)
    else:
        start, delimiter = 0, max(delimiters, key=lambda each: _evenness(filled, each))
        header = _split(filled[0], delimiter)
        if not finder.header_optional:
            widest = max((_split(line, delimiter) for line in filled), key=len)
            raise finder.no_header(widest, path.name)

    body = chain(head[start:], lines)
    if delimiter == "\t":
        rows = split_tabs(body, len(header))
    else:
        spaced = bool(found) and f"{delimiter} " in head[start][1]
        rows = _split_quoted(path.name, body, head[start][0], delimiter, spaced)
    header = next(rows)[1] if found else [""] * len(header)
    yield from grid_records(path.name, header, rows, finder)


def _find_header(
    head: list[tuple[int, str]], delimiters: str, finder: HeaderFinder
) -> tuple[int, str] | None:
    for place, (_, line) in enumerate(head):
        for delimiter in delimiters:
            if finder.is_header(_split(line, delimiter)):
                return place, delimiter
    return None


def _split(line: str, delimiter: str) -> list[str]:
    """Splits one line leniently, to see what it looks like."""
    if delimiter == "\t":
        return line.rstrip("\n").split("\t")
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _evenness(lines: list[str], delimiter: str) -> int:
    """Counts the lines that `delimiter` divides into the commonest number of cells above one."""
    widths = [len(cells) for line in lines if not is_blank(cells := _split(line, delimiter))]
    return max((widths.count(width) for width in widths if width > 1), default=0)


def _split_quoted(
    name: str, lines: Iterator[tuple[int, str]], start: int, delimiter: str, spaced: bool
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        (line for _, line in lines), delimiter=delimiter, strict=True, skipinitialspace=spaced
    )
    number = start
    try:
        for cells in reader:
            yield number, cells
            number = start + reader.line_num
    except csv.Error as error:
        raise DataError(
            f"{name}:{number}: a quote opens a cell but is not closed at the cell's end. Put the "
            'whole cell in double quotes, and write each quote inside it twice ("").'
        ) from error
