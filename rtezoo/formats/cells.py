"""What a cell of any type stands for as text."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from rtezoo.errors import DataError, argument

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*(?:[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?|-)\s*")
_FLOATS = (float, np.floating)


class Category(str):
    """The name of a value that its table stores as a number, `code`."""

    code: int


@dataclass(frozen=True)
class Formula:
    """A workbook's cell whose value was never saved. It is a fault only where it is needed."""

    source: str

    def __str__(self) -> str:
        return f"={self.source}"


def categories(names: Iterable[object] | None) -> dict[int, Category]:
    """Returns the category of each code, counted from 0."""
    found = dict(enumerate(map(Category, names or ())))
    for code, category in found.items():
        category.code = code
    return found


def is_blank(cells: Iterable[object]) -> bool:
    """Tells whether no cell holds anything but spaces."""
    for cell in cells:  # Every row passes here, and a loop is quicker than `all`.
        if cell.strip() if isinstance(cell, str) else not is_missing(cell):
            return False
    return True


def is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim > 0)


def is_missing(value: object) -> bool:
    """Tells whether a cell is null: `None`, NaN, or one of pandas' missing values."""
    if isinstance(value, _FLOATS):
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
    if isinstance(value, Formula):
        raise DataError(
            f"{where}: the {role} is a formula ({value!s:.40}) with no saved value. Open the "
            "workbook in a spreadsheet program, let it calculate, and save it."
        )
    if isinstance(value, Collection):
        raise DataError(
            f"{where}: the {role} is a {type(value).__name__} ({str(value)[:40]}), not text. "
            "Give one value a row, or choose another column, or a part of this one, with "
            f"{argument('columns', {role: 'NAME.KEY'})}."
        )
    return "" if is_missing(value) else str(value)


def escaped(text: str) -> str:
    """Puts `'` before text that a spreadsheet would run, and before what looks escaped already."""
    return f"'{text}" if _is_formula(text) else text


def unescaped(text: str) -> str:
    """Undoes `escaped`, even if an editor has since put spaces before the `'`."""
    is_escaped = "'" in text and text.lstrip(" ").startswith("'") and _is_formula(text)
    return text.replace("'", "", 1) if is_escaped else text


def _is_formula(text: str) -> bool:
    bare = text.lstrip("' ")
    return bool(_FORMULA.match(bare)) and not _HARMLESS.fullmatch(bare)
