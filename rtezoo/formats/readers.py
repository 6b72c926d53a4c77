"""Reads a file of any supported format as records."""

import io
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from rtezoo.errors import DataError
from rtezoo.formats.delimited import read_delimited
from rtezoo.formats.files import format_suffix, is_gzipped, open_bytes, read_lines
from rtezoo.formats.frames import ARROW_BATCH_ROWS, arrow_frame
from rtezoo.formats.headers import HeaderFinder, Record, column_names

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_UNSUPPORTED = (".xls", ".ods", ".numbers", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".arrow")
_JSON = json.JSONDecoder(strict=False)


def read_file(path: Path, finder: HeaderFinder, code_page: str | None = None) -> Iterator[Record]:
    """Yields a file's records. Any suffix that names no other format means delimited text."""
    suffix = format_suffix(path)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _read_json(path, code_page)
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        from rtezoo.formats.workbooks import read_workbook  # openpyxl is slow to import.

        return read_workbook(path, finder)
    if suffix in _UNSUPPORTED:
        raise DataError(
            f"{path.name}: {suffix} files are not read. Unpack it, or save it as .csv, .tsv, "
            ".jsonl, .parquet or .xlsx."
        )
    return read_delimited(path, finder, code_page)


def _read_json(path: Path, code_page: str | None) -> Iterator[Record]:
    """Reads an object a line or, if the file opens with a bracket, one array of objects."""
    lines, place = enumerate(read_lines(path, code_page), 1), None
    for place, (number, line) in enumerate(item for item in lines if item[1].strip()):
        if place == 0 and line.lstrip().startswith("["):
            text = "".join(chain([line], (more for _, more in lines)))
            for item, value in enumerate(_parse(text, path.name, number), 1):
                yield _json_record(f"{path.name}, item {item}", value)
        else:
            value = _parse(line.lstrip("\ufeff"), path.name, number)
            yield _json_record(f"{path.name}:{number}", value)
    if place is None:
        raise DataError(f"{path.name} is empty. Give a file with an object on each line.")


def _parse(text: str, name: str, number: int) -> Any:
    try:
        return _JSON.decode(text.rstrip())
    except (ValueError, RecursionError) as error:
        cause = str(error)
        if isinstance(error, json.JSONDecodeError):
            number, cause = number + error.lineno - 1, f"{error.msg}: column {error.colno}"
        raise DataError(
            f"{name}:{number}: not valid JSON ({cause}). Write one whole object on each line, "
            "or one array of objects."
        ) from error


def _json_record(where: str, value: object) -> Record:
    if not isinstance(value, dict):
        raise DataError(
            f"{where}: got {json.dumps(value)[:40]}, not an object. Write each row as "
            '{"COLUMN": VALUE, ...}.'
        )
    return where, value


def _read_parquet(path: Path) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    with open_bytes(path) as stream:
        # Parquet is read from its end, and gzip cannot seek there.
        seekable = io.BytesIO(stream.read()) if is_gzipped(path) else stream
        try:
            table = pyarrow.parquet.ParquetFile(seekable)
            batches = table.iter_batches(batch_size=ARROW_BATCH_ROWS, use_threads=False)
            header, rows = arrow_frame(table.schema_arrow, batches)
            names = column_names(header)
            for number, cells in enumerate(rows, 1):
                yield f"{path.name}, row {number}", dict(zip(names, cells, strict=True))
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise DataError(
                f"{path.name}: not a readable Parquet file ({error}). Copy or write it again."
            ) from error
