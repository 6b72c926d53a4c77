"""Feeds any number of texts through a predictor, in batches of bounded cost, several at a time."""

import contextlib
import functools
import itertools
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rtezoo.config import MAX_TOKENS
from rtezoo.costs import Cost, Costs, Limit, most_words, refusal, runs_within
from rtezoo.runtime.predictor import Predictor
from rtezoo.threads import PARALLEL_BATCHES, parallel_map

Row = tuple[str, ...]

# What all the batches that a process is predicting may take. The rest of 2.5 GB is for TensorFlow,
# the model, and what the allocator has not given back.
WORKING_BYTES = 1.4e9
_NEGLIGIBLE_BYTES = 1e7  # A batch this small waits for no other.

# A batch ends at about this many characters: enough for some 500 short pairs to share their
# words' projections. Long texts get up to four times that, since a step over few rows is wasteful.
_BATCH_CHARACTERS, _MOST_CHARACTERS, _ENOUGH_ROWS = 60_000, 240_000, 400
_TEXT_CHARACTERS = 8  # What a text costs beyond its own characters.
_FEWEST_ROWS_TO_SPLIT, _ROWS_COUNTED_AT_ONCE = 32, 256
_SHORT = 400  # Characters of a row.
_PADDED_TOKENS = Cost(token=1, pads=True)


class _Part(NamedTuple):
    """Rows to run together, their places in the whole input, and their cost."""

    rows: Sequence[Row]
    places: np.ndarray
    bytes: float


def in_batches(
    predictor: Predictor, method: str, rows: Iterable[Row], columns: int
) -> dict[str, np.ndarray]:
    """Calls a method on `rows` of `columns` texts each, and joins its outputs."""

    def call(part: _Part) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        with _allowance().taking(part.bytes):
            return part.places, predictor(
                method, [[r[n] for r in part.rows] for n in range(columns)]
            )

    rows = iter(rows)
    head = [*itertools.islice(rows, 2)]
    if len(head) == 1 and sum(map(len, head[0])) <= _SHORT and _is_light(predictor.info.costs):
        return predictor(method, [[text] for text in head[0]])  # Batching would add a tenth.
    rows = itertools.chain(head, rows)
    sort = bool(predictor.info.costs.batch_tokens) and method != "attend"  # Its output is by token.
    places, parts = zip(*parallel_map(call, _parts(predictor, rows, sort)), strict=True)
    order = np.concatenate(places).argsort() if sort else slice(None)
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


@functools.lru_cache(64)
def _is_light(costs: Costs) -> bool:
    """Whether a short row can be neither refused nor costly, however it is split into tokens."""
    lengths = np.full((1, 2), _SHORT)
    is_small = costs.predicting.of_pairs(lengths)[0] <= WORKING_BYTES / 10
    return is_small and not costs.limit.exceeded(lengths)[0]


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


def token_counts(predictor: Predictor, rows: Sequence[Row], exact: bool = False) -> np.ndarray:
    """Returns no fewer than the tokens of each text, `(rows, 2)`. A row of one text ends in 0."""
    texts = list(itertools.chain.from_iterable(rows))
    is_exact = exact or predictor.info.costs.subwords
    counts = predictor.count_tokens(texts) if is_exact else np.array([*map(most_words, texts)])
    is_pairs = len(texts) == 2 * len(rows)
    return counts.reshape(-1, 2) if is_pairs else np.column_stack([counts, 0 * counts])


def refused(predictor: Predictor, lengths: np.ndarray) -> np.ndarray:
    """Marks the rows that `refuse_costly` may refuse, given their `token_counts`."""
    costs = predictor.info.costs
    return (costs.predicting.of_pairs(lengths) > WORKING_BYTES) | costs.limit.exceeded(lengths)


def accepts(predictor: Predictor, rows: Sequence[Row]) -> Iterator[bool]:
    """Tells of each row whether the predictor would take it."""
    for start in range(0, len(rows), _ROWS_COUNTED_AT_ONCE):
        lengths = token_counts(predictor, rows[start : start + _ROWS_COUNTED_AT_ONCE])
        yield from (~refused(predictor, lengths)).tolist()


def refuse_costly(predictor: Predictor, rows: Iterable[tuple[Row, str]]) -> None:
    """Raises for the first row that is too long or costly, given each with where it stands."""
    cost, limit = predictor.info.costs.predicting, predictor.info.costs.limit
    if limit != Limit():
        rows = list(rows)
        for start in range(0, len(rows), _ROWS_COUNTED_AT_ONCE):
            chunk, places = zip(*rows[start : start + _ROWS_COUNTED_AT_ONCE], strict=True)
            lengths = token_counts(predictor, chunk)
            for n in np.flatnonzero(limit.exceeded(lengths)):
                raise limit.refusal(places[n], lengths[n])

    def is_costly(lengths: np.ndarray) -> bool:
        return cost.of_pairs(lengths)[0] > WORKING_BYTES

    if not is_costly(np.full((1, 2), MAX_TOKENS)):
        return
    for row, where in rows:
        if not is_costly(token_counts(predictor, [row])):
            continue
        if is_costly(lengths := token_counts(predictor, [row], exact=True)):
            doing = f"running {predictor.info.name} on"
            raise refusal(where, lengths[0], cost, WORKING_BYTES, doing)


def _split(rows: list[Row], parts: int) -> Iterator[list[Row]]:
    return (rows[n * len(rows) // parts : (n + 1) * len(rows) // parts] for n in range(parts))


def _parts(predictor: Predictor, rows: Iterable[Row], sort: bool) -> Iterator[_Part]:
    """Yields `batches`, and in parts any that the model cannot afford, or would not like."""
    costs, done = predictor.info.costs, 0
    cost, share = costs.predicting, WORKING_BYTES / PARALLEL_BATCHES
    limits = [
        (cost, share),
        *([(_PADDED_TOKENS, costs.batch_tokens)] if costs.batch_tokens else []),
    ]
    for batch in batches(rows):
        lengths, order = token_counts(predictor, batch), np.arange(len(batch))
        whole = cost.running(lengths)[-1] if batch else 0
        if not batch or (whole <= share and not costs.batch_tokens):
            yield _Part(batch, done + order, whole)
        else:
            costly = np.flatnonzero(refused(predictor, lengths))
            refuse_costly(predictor, ((batch[n], f"Row {done + n + 1}") for n in costly))
            order = lengths.sum(axis=1).argsort(kind="stable") if sort else order
            for run in runs_within(limits, lengths[order]):
                size = cost.running(lengths[order[run]])[-1]
                yield _Part([batch[n] for n in order[run]], done + order[run], size)
        done += len(batch)


class _Allowance:
    """Shares `WORKING_BYTES` among threads, which take their turns in the order that they ask."""

    def __init__(self) -> None:
        self._free, self._turn, self._freed = (
            int(WORKING_BYTES),
            threading.Lock(),
            threading.Condition(),
        )

    @contextlib.contextmanager
    def taking(self, size: float) -> Iterator[None]:
        if size <= _NEGLIGIBLE_BYTES:
            yield
            return
        size = int(min(size, WORKING_BYTES))
        with self._turn, self._freed:
            self._freed.wait_for(lambda: self._free >= size)
            self._free -= size
        try:
            yield
        finally:
            with self._freed:
                self._free += size
                self._freed.notify()


_allowance = functools.cache(_Allowance)
os.register_at_fork(after_in_child=_allowance.cache_clear)  # A child has none of its threads.
