"""Writes rows of results as CSV, TSV or JSON Lines."""

import base64
import contextlib
import csv
import datetime
import gzip
import json
import math
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TextIO

import numpy as np

from rtezoo.data.cells import is_missing
from rtezoo.data.files import format_suffix, is_gzipped
from rtezoo.errors import DataError

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*(?:[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?|-)\s*")


def write_rows(rows: Iterable[Mapping[str, object]], path: Path) -> None:
    """Streams `rows` to a .csv, .tsv or .jsonl file."""
    suffix = format_suffix(path)
    if suffix not in (*_DELIMITERS, ".jsonl"):
        raise DataError(
            f"{path}: cannot write this kind of file. End the name in .csv, .tsv or .jsonl, "
            "with .gz after it to compress."
        )
    with writing(path) as out:
        if suffix == ".jsonl":
            out.writelines(f"{json_line(row)}\n" for row in rows)
        else:
            _write_table(rows, out, _DELIMITERS[suffix], path.parent)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    """Opens a text file, gzipped if its name ends in .gz.

    The file appears only when it is complete; until then an older one is left as it was.
    """
    if path.is_dir():
        raise DataError(f"{path} is a folder. Name a file to write.")
    opener = gzip.open if is_gzipped(path) else open
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with opener(partial, "wt", encoding="utf-8", errors="replace", newline="") as out:
                yield out
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise DataError(
            f"{path}: cannot be written ({error.strerror or error}). Check the folder's "
            "permissions and free space, or choose another path."
        ) from error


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
    if _FORMULA.match(value) and not _HARMLESS.fullmatch(value):
        value = f"'{value}"
    return re.sub(r"\r\n?", "\n", value)  # The csv module would leave a lone \r unquoted.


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
