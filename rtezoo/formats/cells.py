"""What a cell of any type stands for as text."""

import re
from collections.abc import Collection

import numpy as np

from rtezoo.errors import DataError

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*(?:[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?|-)\s*")


def is_missing(value: object) -> bool:
    """Tells whether a cell is null: `None`, NaN, or one of pandas' missing values."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def cell_text(value: object, role: str, where: str) -> str:
    """Returns the text of the cell that plays `role`. A null cell is empty text."""
    try:
        if isinstance(value, str):
            if not value.isascii():
                value.encode()  # JSON can hold half a surrogate pair, which no tensor can.
            return str(value)
        if isinstance(value, bytes):
            return value.decode()
    except UnicodeError as error:
        raise DataError(
            f"{where}: the {role} is not valid Unicode ({error.args[-1]}). Mend or remove the row."
        ) from error
    if isinstance(value, Collection):
        raise DataError(
            f"{where}: the {role} is a {type(value).__name__} ({str(value)[:40]}), not text. "
            f"Give one value a row, or choose another column with --columns={role}:NAME."
        )
    return "" if is_missing(value) else str(value)


def escaped(text: str) -> str:
    """Puts `'` before text that a spreadsheet would run, and before what looks escaped already."""
    return f"'{text}" if _is_formula(text) else text


def unescaped(text: str) -> str:
    """Undoes `escaped`."""
    return text.removeprefix("'") if text.startswith("'") and _is_formula(text) else text


def _is_formula(text: str) -> bool:
    bare = text.lstrip("'")
    return bool(_FORMULA.match(bare)) and not _HARMLESS.fullmatch(bare)
