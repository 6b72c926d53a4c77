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
    columns: Sequence[str],
    rows: Sequence[str],
    weights: Sequence[Sequence[float]],
    roles: Sequence[str] = ("premise", "hypothesis"),
) -> Evidence:
    """Returns a map of attention, whose `rows` of the second text weigh `columns` of the first."""
    method = "Where in the {} (across) the {} (down) looks".format(*roles)
    return Evidence(method, grid=Grid(rows, columns, weights))
