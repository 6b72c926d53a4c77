"""Picks words out of a GloVe or word2vec file, and parses only their numbers.

A training needs a small part of such a file. gensim would parse and hold all of it, and it fails on
GloVe's tokens with spaces.
"""

import io
import itertools
import re
from collections.abc import Collection, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from rtezoo.text.vocabulary import folded, without_eszett

_ENTRIES_AT_ONCE, _BYTES_AT_ONCE = 20_000, 2**22


class Entry(NamedTuple):
    """A word and its unparsed numbers. `place` counts the lines or the entries from 1."""

    place: int
    word: bytes
    numbers: bytes


class Listing(NamedTuple):
    """Words as their source spells them, the same folded but for ß, and their vectors."""

    keys: list[str]
    words: list[str]
    matrix: np.ndarray


def read_vectors(file: BinaryIO, wanted: Collection[str], frequent: int) -> Listing:
    """Returns, in the file's order, every spelling of the `wanted` and first `frequent` words.

    Raises:
        ValueError: The file is in neither format, or is damaged.
    """
    head = file.read(2**16).removeprefix(b"\xef\xbb\xbf").lstrip()
    line_end = b"\r" if re.match(rb"[^\r\n]*\r(?!\n)", head) else b"\n"
    first, _, rest = head.partition(line_end)
    file.seek(0)
    fields = first.split()
    has_header = len(fields) == 2 and all(field.isdigit() for field in fields)
    width = int(fields[1]) if has_header else _trailing_numbers(first)
    if not 0 < width <= _BYTES_AT_ONCE:
        raise ValueError("the first line is not a word followed by numbers")
    is_binary = has_header and _trailing_numbers(rest.lstrip().partition(line_end)[0]) < width
    if is_binary:
        entries = _records(file, int(fields[0]), width)
    else:
        entries = _lines(file, line_end, has_header)

    chosen: dict[str, tuple[str, bytes]] = {}
    kept: set[str] = set()
    while chunk := list(itertools.islice(entries, _ENTRIES_AT_ONCE)):
        keys = [entry.word.decode(errors="replace") for entry in chunk]
        for entry, key, word in zip(chunk, keys, folded(keys, keep_eszett=True), strict=True):
            plain = without_eszett(word)
            is_wanted = len(kept) < frequent or plain in wanted or plain in kept
            if is_wanted and (is_binary or _is_one_word(entry, width)):
                kept.add(plain)
                chosen.setdefault(key, (word, entry.numbers))
    if not chosen:
        raise ValueError("no word of the vocabulary has a vector")
    words, numbers = zip(*chosen.values(), strict=True)
    if is_binary:
        matrix = np.frombuffer(b"".join(numbers), "<f4").reshape(-1, width)
    else:
        matrix = np.loadtxt(numbers, np.float32, comments=None, ndmin=2)
    return Listing(list(chosen), list(words), matrix)


def _trailing_numbers(line: bytes) -> int:
    """Counts the numbers that end a line, after at least one field for the word."""
    fields = line.split()[1:]
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)


def _lines(file: Any, line_end: bytes, has_header: bool) -> Iterator[Entry]:
    if line_end == b"\r":  # Only text mode splits there, and Latin-1 gives each byte back.
        file = (line.encode("latin-1") for line in io.TextIOWrapper(file, "latin-1"))
    lines = ((number, line.strip()) for number, line in enumerate(file, 1) if not line.isspace())
    for number, line in itertools.islice(lines, has_header, None):
        word, *numbers = line.split(maxsplit=1)
        yield Entry(number, word, b"".join(numbers))


def _is_one_word(line: Entry, width: int) -> bool:
    """A token with spaces has more fields. No text is ever split into one."""
    if (count := len(line.numbers.split())) < width:
        raise ValueError(f"line {line.place} has {count} numbers, not {width}")
    return count == width


def _records(file: BinaryIO, count: int, width: int) -> Iterator[Entry]:
    """After word2vec's header, each word is followed by a space and its float32 values."""
    record = re.compile(rb"\n*([^ ]*) (.{%d})" % (4 * width), re.DOTALL)
    file.readline()
    block, start = b"", 0
    for number in range(1, count + 1):
        while not (found := record.match(block, start)):
            if not (more := file.read(_BYTES_AT_ONCE)):
                raise ValueError(f"it ends after {number - 1:,} of its {count:,} words")
            block, start = block[start:] + more, 0
        start = found.end()
        yield Entry(number, *found.groups())
