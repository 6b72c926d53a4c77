"""Reads a file of any supported format as records."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from rtezoo.data.columns import Columns
from rtezoo.data.layouts import PAIRS
from rtezoo.data.public import insuranceqa
from rtezoo.data.public.trecqa import read_trecqa
from rtezoo.errors import DataError
from rtezoo.formats.delimited import read_delimited
from rtezoo.formats.files import format_suffix, is_gzipped, open_bytes, read_lines
from rtezoo.formats.headers import Record, column_names, grid_records, is_blank
from rtezoo.formats.workbooks import read_workbook

_UNSUPPORTED = (".xls", ".ods", ".numbers", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".arrow")
_PARALLEL_NAME = re.compile(r"(?:s1|s2|labels)(\.(?:train|dev|test).*)")
_WIKIQA_TEXT = re.compile(r"wikiqa-(?:train|dev|test).*\.txt(?:\.gz)?", re.IGNORECASE)


def read_file(path: Path, columns: Columns, code_page: str | None = None) -> Iterator[Record]:
    """Yields a file's records. Any suffix that names no other format means delimited text."""
    suffix = format_suffix(path)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _read_json(path, code_page)
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        return read_workbook(path, columns)
    if suffix == ".xml":
        return read_trecqa(path, code_page)
    if insuranceqa.holds_questions(path):
        return insuranceqa.read_insuranceqa(path)
    if _WIKIQA_TEXT.fullmatch(path.name):
        lines = enumerate(read_lines(path, code_page), 1)
        rows = ((number, line.rstrip("\n").split("\t")) for number, line in lines)
        return grid_records(path.name, ["question", "answer", "label"], rows)
    if suffix in _UNSUPPORTED:
        raise DataError(
            f"{path.name}: {suffix} files are not read. Unpack it, or save it as .csv, .tsv, "
            ".jsonl, .parquet or .xlsx."
        )
    if suffix not in (".csv", ".tsv") and (parallel := _PARALLEL_NAME.fullmatch(path.name)):
        return _read_parallel(path, parallel[1], code_page)
    return read_delimited(path, columns, code_page)


def _read_json(path: Path, code_page: str | None) -> Iterator[Record]:
    """Reads an object a line or, if the file opens with a bracket, one array of objects."""
    lines = enumerate(read_lines(path, code_page), 1)
    for place, (number, line) in enumerate(item for item in lines if item[1].strip()):
        if place == 0 and line.lstrip().startswith("["):
            text = "".join(chain([line], (more for _, more in lines)))
            for item, value in enumerate(_parse(text, path.name, number), 1):
                yield _json_record(f"{path.name}, item {item}", value)
        else:
            value = _parse(line.lstrip("\ufeff"), path.name, number)
            yield _json_record(f"{path.name}:{number}", value)


def _parse(text: str, name: str, number: int) -> Any:
    try:
        return json.loads(text.rstrip(), strict=False)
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
            '{"premise": ..., "hypothesis": ..., "label": ...}.'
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
            names = column_names(table.schema_arrow.names)
            rows = chain.from_iterable(
                zip(*(column.to_pylist() for column in batch.columns), strict=True)
                for batch in table.iter_batches(batch_size=4096, use_threads=False)
            )
            for number, cells in enumerate(rows, 1):
                yield f"{path.name}, row {number}", dict(zip(names, cells, strict=True))
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise DataError(
                f"{path.name}: not a readable Parquet file ({error}). Copy or write it again."
            ) from error


def _read_parallel(path: Path, ending: str, code_page: str | None) -> Iterator[Record]:
    """Reads InferSent's `s1.X`, `s2.X` and `labels.X`, which match line by line."""
    paths = [path.with_name(stem + ending) for stem in ("s1", "s2", "labels")]
    if path != paths[2] and not paths[2].exists():
        paths.pop()
    for number, lines in enumerate(zip_longest(*(read_lines(p, code_page) for p in paths)), 1):
        if is_blank(lines):
            continue
        if None in lines:
            raise DataError(
                f"{paths[lines.index(None)].name} ends before line {number}. Give "
                f"{', '.join(each.name for each in paths)} the same number of lines."
            )
        cells = dict(zip(PAIRS.roles, (line.rstrip("\n") for line in lines), strict=False))
        yield f"{path.name}:{number}", cells
