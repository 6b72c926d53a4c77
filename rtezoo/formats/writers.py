"""Writes rows of results as CSV, TSV or JSON Lines."""

import base64
import contextlib
import csv
import datetime
import gzip
import json
import math
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import numpy as np

from rtezoo.errors import DataError
from rtezoo.formats.cells import escaped, is_missing
from rtezoo.formats.files import format_suffix, is_gzipped, replacing

_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def check_name(path: Path) -> None:
    if format_suffix(path) not in (*_DELIMITERS, ".jsonl"):
        raise DataError(
            f"{path}: cannot write this kind of file. End the name in .csv, .tsv or .jsonl, "
            "with .gz after it to compress."
        )


def write_rows(rows: Iterable[Mapping[str, object]], path: Path) -> None:
    """Streams `rows` to a .csv, .tsv or .jsonl file."""
    check_name(path)
    suffix = format_suffix(path)
    with writing(path) as out:
        if suffix == ".jsonl":
            out.writelines(f"{json_line(row)}\n" for row in rows)
        else:
            _write_table(rows, out, _DELIMITERS[suffix], path.parent)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    """Opens a text file, gzipped if its name ends in .gz, which appears when it is complete."""
    opener = gzip.open if is_gzipped(path) else open
    with (
        replacing(path) as partial,
        opener(partial, "wt", encoding="utf-8", errors="replace", newline="") as out,
    ):
        yield out


class GrowingArray:
    """A .npy file that takes rows as they come. NumPy leaves room in the header for their count."""

    def __init__(self, file: BinaryIO, like: np.ndarray) -> None:
        self.file, self.dtype, self.shape = file, like.dtype, (0, *like.shape[1:])
        self.append(like[:0])

    def append(self, rows: np.ndarray) -> None:
        self.shape = (self.shape[0] + len(rows), *self.shape[1:])
        header = {"descr": self.dtype.str, "fortran_order": False, "shape": self.shape}
        self.file.seek(0)
        np.lib.format.write_array_header_1_0(self.file, header)
        self.file.seek(0, os.SEEK_END)
        self.file.write(np.ascontiguousarray(rows, self.dtype).data)


@contextlib.contextmanager
def writing_array(path: Path, like: np.ndarray) -> Iterator[GrowingArray]:
    """Opens a .npy file for rows like those of `like`, which appears when it is complete."""
    with replacing(path) as partial, partial.open("wb") as file:
        yield GrowingArray(file, like)


def rounded(values: np.ndarray) -> list[Any]:
    """Returns float32 values as lists, without the digits that float32 does not have."""
    return values.astype(float).round(7).tolist()


def json_line(row: Mapping[str, object]) -> str:
    """Returns `row` as one line of strict JSON, in ASCII, without a line break at its end."""
    return json.dumps(_plain(row), allow_nan=False)


def _write_table(
    rows: Iterable[Mapping[str, object]], out: TextIO, delimiter: str, folder: Path
) -> None:
    """Keeps the rows on disk until the last has been seen, since any may add a column."""
    names: dict[str, None] = {}
    with tempfile.TemporaryFile("w+", encoding="ascii", dir=folder) as spool:
        for row in rows:
            names.update(dict.fromkeys(row))
            spool.write(json.dumps([_cell(row.get(name)) for name in names]) + "\n")
        spool.seek(0)
        writer = csv.writer(out, delimiter=delimiter, lineterminator="\n")
        if names:
            writer.writerow(map(_cell, names))
        for cells in map(json.loads, spool):
            writer.writerow(cells + [""] * (len(names) - len(cells)))


def _cell(value: object) -> str:
    value = _plain(value)
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value, ensure_ascii=False)
    return re.sub(r"\r\n?", "\n", escaped(value))  # The csv module leaves a lone \r unquoted.


def _plain(value: object) -> object:
    """Returns `value` in the types that JSON has."""
    if isinstance(value, str | int):
        return value
    if is_missing(value):
        return None
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return base64.b64encode(value).decode()
    return str(value)
