"""Reads tables in memory: data frames, Arrow tables, data sets, arrays and dicts of columns.

They are known by what they can do, so that none of their libraries has to be imported.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rtezoo.errors import DataError
from rtezoo.formats.cells import categories

ARROW_BATCH_ROWS = 4096


class Frame(NamedTuple):
    """A table's column names, and its rows, which can be read once."""

    names: Sequence[object]
    rows: Iterable[Sequence[object]]


def as_frame(table: Any) -> Frame | None:
    """Returns the names and rows of a table, or None if it is not one that has named columns."""
    if hasattr(table, "itertuples"):  # pandas
        return Frame([*table.columns], table.itertuples(index=False, name=None))
    if hasattr(table, "iter_rows") and hasattr(table, "columns"):  # Polars
        return Frame(table.columns, table.iter_rows())
    if hasattr(table, "to_pylist") and hasattr(table, "schema"):
        starts = range(0, len(table), ARROW_BATCH_ROWS)
        return arrow_frame(table.schema, (table.slice(row, ARROW_BATCH_ROWS) for row in starts))
    if isinstance(table, np.ndarray) and table.dtype.names:
        return Frame(table.dtype.names, table.tolist())
    if isinstance(table, Mapping):
        return _from_columns(table)
    if isinstance(features := getattr(table, "features", None), Mapping):  # Hugging Face datasets
        plain = table.with_format(None) if hasattr(table, "with_format") else table
        return Frame([*features], _dataset_rows(plain, features))
    return None


def arrow_frame(schema: Any, batches: Iterable[Any]) -> Frame:
    """Reads Arrow batches. Codes that Hugging Face's metadata names become categories."""
    features = _features(schema)
    decoders = [categories(features.get(name, {}).get("names")) for name in schema.names]

    def rows() -> Iterator[Sequence[object]]:
        for batch in batches:
            columns = [column.to_pylist() for column in batch.columns]
            decoded = map(_decoded, columns, decoders)
            yield from zip(*decoded, strict=True)

    return Frame(schema.names, rows())


def python_values(column: Any) -> Iterable[Any]:
    """Returns the values of a list, series or array, with Arrow's scalars as Python's."""
    return column.to_pylist() if hasattr(column, "to_pylist") else column


def _features(schema: Any) -> dict[str, Any]:
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {name: each for name, each in features.items() if isinstance(each, dict)}
    except (TypeError, KeyError, ValueError, AttributeError):
        return {}


def _decoded(codes: list[Any], names: Mapping[Any, str]) -> list[Any]:
    return [names.get(code, code) for code in codes] if names else codes


def _dataset_rows(dataset: Any, features: Mapping[str, Any]) -> Iterator[Sequence[object]]:
    decoders = {name: categories(getattr(each, "names", None)) for name, each in features.items()}
    for row in dataset:
        cells = ((row.get(name), names) for name, names in decoders.items())
        yield [names.get(cell, cell) if names else cell for cell, names in cells]


def _from_columns(table: Mapping[Any, Any]) -> Frame:
    for name, values in table.items():
        if hasattr(values, "column_names") or hasattr(values, "itertuples"):
            raise DataError(f"Got the tables {[*table]}. Give one of them, such as data[{name!r}].")
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            raise DataError(
                f"A dict is read as columns, but its {name!r} is {values!r:.60}, not a list. Give "
                "a list for each column or, if this is one row, put it in a list."
            )
    columns = {name: [*python_values(values)] for name, values in table.items()}
    lengths = {name: len(values) for name, values in columns.items()}
    if len({*lengths.values()}) > 1:
        raise DataError(f"The columns differ in length: {lengths}. Give each a value for each row.")
    return Frame([*columns], zip(*columns.values(), strict=True))
