"""Feeds any number of texts through a predictor, in batches of bounded size, several at a time."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rtezoo.runtime.predictor import Predictor
from rtezoo.threads import PARALLEL_BATCHES, parallel_map

Row = tuple[str, ...]

# A batch ends at about this many characters: enough for some 500 short pairs to share their
# words' projections. Long texts get up to four times that, since a step over few rows is wasteful.
_BATCH_CHARACTERS, _MOST_CHARACTERS, _ENOUGH_ROWS = 60_000, 240_000, 400
_TEXT_CHARACTERS = 8  # What a text costs beyond its own characters.
_FEWEST_ROWS_TO_SPLIT = 32


def in_batches(
    predictor: Predictor, method: str, rows: Iterable[Row], columns: int
) -> dict[str, np.ndarray]:
    """Calls a method on `rows` of `columns` texts each, and joins its outputs."""

    def call(batch: Sequence[Row]) -> dict[str, np.ndarray]:
        return predictor(method, [[row[n] for row in batch] for n in range(columns)])

    parts = list(parallel_map(call, batches(rows)))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Yields at least one batch, and deals what is left at the end evenly to the threads."""
    waiting: list[Row] = []
    size = 0
    for row in rows:
        is_wide = len(waiting) >= PARALLEL_BATCHES * _ENOUGH_ROWS
        if size >= PARALLEL_BATCHES * (_BATCH_CHARACTERS if is_wide else _MOST_CHARACTERS):
            yield from _split(waiting, PARALLEL_BATCHES)
            waiting, size = [], 0
        waiting.append(row)
        for text in row:
            size += len(str(text)) + _TEXT_CHARACTERS
    yield from _split(waiting, PARALLEL_BATCHES if len(waiting) >= _FEWEST_ROWS_TO_SPLIT else 1)


def _split(rows: list[Row], parts: int) -> Iterator[list[Row]]:
    return (rows[n * len(rows) // parts : (n + 1) * len(rows) // parts] for n in range(parts))
