"""Splits tab-separated lines, in which a quote may be markup or just a character.

Corpora write quotes bare, often unbalanced. Excel and pandas quote cells as in CSV. A row is
read the second way only if such a program could have written it.
"""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice

_CELL = r'(?:"(?:[^"]++|"")*+"|[^"\t\n]*+)'
_QUOTED_ROW = re.compile(rf"{_CELL}(?:\t{_CELL})*+\n?")
_OPEN_ROW = re.compile(rf'(?:{_CELL}\t)*+"(?:[^"]++|"")*+')
_BARE_QUOTE = re.compile(r'[^\t"]"[^\t"\n]')
_SAMPLE_LINES = 1000


def split_tabs(lines: Iterator[tuple[int, str]], width: int) -> Iterator[tuple[int, list[str]]]:
    """Yields the line number and cells of each row of a table that is `width` cells wide."""
    sample = list(islice(lines, _SAMPLE_LINES))
    top = sample[0][1]
    quotes_all = top.count('"') >= 4 and _QUOTED_ROW.fullmatch(top) is not None
    # Excel also quotes a cell for its commas, but it never leaves a quote bare.
    has_bare = any(_BARE_QUOTE.search(line) for _, line in sample)
    reasons = re.compile(r'["\t\n]' if has_bare else r'["\t\n,;]')

    lines = chain(sample, lines)
    read_ahead: list[tuple[int, str]] = []
    while item := (read_ahead.pop() if read_ahead else next(lines, None)):
        number, line = item
        bare = line.rstrip("\n").split("\t")
        if '"' not in line:
            yield number, bare
            continue
        rest = _continuation(line, width, read_ahead, lines) if _OPEN_ROW.fullmatch(line) else []
        text = line + "".join(more for _, more in rest)
        if _QUOTED_ROW.fullmatch(text):
            cells = next(csv.reader([text], delimiter="\t"))
            is_quoted = quotes_all or '""' in bare or _needed_quotes(cells, bare, reasons)
            # One cell may open with a bare quote, and a later one close with another.
            if is_quoted and not len(cells) < width == len(bare):
                yield number, cells
                continue
        read_ahead.extend(reversed(rest))
        yield number, bare


def _needed_quotes(cells: list[str], bare: list[str], reasons: re.Pattern[str]) -> bool:
    return any(cell not in bare and reasons.search(cell) for cell in cells)


def _continuation(
    line: str, width: int, read_ahead: list[tuple[int, str]], lines: Iterator[tuple[int, str]]
) -> list[tuple[int, str]]:
    """Takes the lines up to the one that closes the quote which `line` leaves open.

    Takes none if a whole row follows a whole row: then the quote is bare.
    """
    rest: list[tuple[int, str]] = []
    is_whole = line.count("\t") >= width - 1
    quotes = line.count('"')
    while quotes % 2 and (item := (read_ahead.pop() if read_ahead else next(lines, None))):
        rest.append(item)
        if is_whole and item[1].count("\t") >= width - 1:
            read_ahead.extend(reversed(rest))
            return []
        quotes += item[1].count('"')
    return rest
