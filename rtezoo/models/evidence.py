"""What a model can show of how it read one pair."""

from collections.abc import Sequence
from typing import NamedTuple


class Grid(NamedTuple):
    """A table of numbers: `values[i][j]` belongs to `rows[i]` and `columns[j]`."""

    rows: Sequence[str]
    columns: Sequence[str]
    values: Sequence[Sequence[float]]


class Evidence(NamedTuple):
    """`method` says what the numbers are. `first` and `second` hold one for each token."""

    method: str
    first: Sequence[float] | None = None
    second: Sequence[float] | None = None
    grid: Grid | None = None


def aligned(
    columns: Sequence[str], rows: Sequence[str], weights: Sequence[Sequence[float]]
) -> Evidence:
    """Returns a map of attention, whose `rows` of the hypothesis weigh `columns` of the premise."""
    method = "Where in the premise (across) the hypothesis (down) looks"
    return Evidence(method, grid=Grid(rows, columns, weights))
