"""Shares one predictor among requests, so that none holds up the others.

Small requests are merged, and have a thread to themselves. Large ones take turns on another, a
slice at a time. So a small request waits for no slice, not even for a single pair that takes
seconds. Sizes are costs by the model's own account; how long a cost takes is learnt from the
batches themselves, so a slower model gets smaller ones.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from rtezoo.costs import runs_within
from rtezoo.runtime import batching
from rtezoo.runtime.batching import Row
from rtezoo.runtime.predictor import Predictor
from rtezoo.server.protocol import HTTPError
from rtezoo.server.queueing import Batcher

T = TypeVar("T")

SMALL_SIZE = 2**14  # The bytes, characters or values that the event loop deals with itself.
_SMALL_SECONDS, _SLICE_SECONDS = 0.1, 1.0
_SMALL_BYTES = 1e8  # The most that a batch of small requests may cost.
_SHORT_PAIR = np.array([[64, 64]])  # What costs no more than these tokens is small in any model.
_LONG_ROW = 1024  # Tokens. Past them, time can grow much faster than cost, so no row is small.
_MOST_HELD_BYTES, _NEGLIGIBLE_BYTES = 2**29, 2**18


class Scheduler:
    """Admits requests, and runs their rows.

    Args:
        max_batch: Rows of concurrent requests to merge at most.
        max_queue: Requests that may be under way.
        clock: Counts the seconds that batches take.
    """

    def __init__(
        self,
        predictor: Predictor,
        max_batch: int,
        max_queue: int,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.predictor, self.max_queue = predictor, max_queue
        self._cost = predictor.info.costs.predicting
        least = min(self._cost.of_pairs(_SHORT_PAIR)[0], _SMALL_BYTES)
        self._small = Batcher(
            self._run_small, max_batch, _SMALL_SECONDS, (least, _SMALL_BYTES), clock
        )
        self._large = Batcher(
            self._run, max_batch, _SLICE_SECONDS, (least, batching.WORKING_BYTES), clock
        )
        # Just one, since every thread that runs Python takes turns from the event loop.
        self._python_thread = ThreadPoolExecutor(1, "rtezoo-python")
        self._admitted = self._held = 0

    @contextlib.contextmanager
    def admitting(self, size: int) -> Iterator[None]:
        """Holds a place for a request whose texts and results take `size` bytes, or refuses it."""
        size = size if size > _NEGLIGIBLE_BYTES else 0
        is_too_much = size and self._held and self._held + size > _MOST_HELD_BYTES
        if self._admitted >= self.max_queue or is_too_much:
            raise HTTPError(f"The queue is full, at {self._admitted} requests. Try again.", 429)
        self._admitted, self._held = self._admitted + 1, self._held + size
        try:
            yield
        finally:
            self._admitted, self._held = self._admitted - 1, self._held - size

    async def call(self, size: int, function: Callable[..., T], *arguments: Any) -> T:
        """Calls `function` on data of this size: at once if it is small, or else in a thread."""
        if size <= SMALL_SIZE:
            return function(*arguments)
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._python_thread, function, *arguments)

    async def submit(self, method: str, rows: Sequence[Row]) -> Mapping[str, np.ndarray]:
        """Returns the outputs for one or more rows. Once cancelled, it starts no further slice."""
        counted: list[np.ndarray] = []
        size = sum(len(text) + 1 for row in rows for text in row)
        for batch in filter(None, batching.batches(rows) if size > SMALL_SIZE else [rows]):
            counted.append(await self.call(size, batching.token_counts, self.predictor, batch))
        lengths = np.concatenate(counted)
        costs = self._cost.of_pairs(lengths)
        for n in np.flatnonzero(batching.refused(self.predictor, lengths)).tolist():
            await self.call(
                size, batching.refuse_costly, self.predictor, [(rows[n], f"Row {n + 1}")]
            )
        if costs.sum() <= self._small.budget(method) and lengths.sum(axis=1).max() <= _LONG_ROW:
            return await self._small.submit(method, rows, costs.sum())
        return await self._in_slices(method, rows, np.append(0, costs.cumsum()))

    async def _in_slices(
        self, method: str, rows: Sequence[Row], spent: np.ndarray
    ) -> dict[str, np.ndarray]:
        """`spent[n]` is the cost of the first n rows. Each slice's speed sizes the next."""
        outputs: dict[str, np.ndarray] = {}
        start, budget = 0, self._small.budget(method)
        while start < len(rows):
            end = max(start + 1, int(spent.searchsorted(spent[start] + budget, "right")) - 1)
            part = await self._large.submit(method, rows[start:end], spent[end] - spent[start])
            for name, values in part.items():
                if name not in outputs:
                    outputs[name] = np.empty((len(rows), *values.shape[1:]), values.dtype)
                outputs[name][start:end] = values
            start, budget = end, self._large.budget(method)
        return outputs

    def _run(self, method: str, rows: list[Row]) -> dict[str, np.ndarray]:
        return batching.in_batches(self.predictor, method, rows, len(rows[0]))

    def _run_small(self, method: str, rows: list[Row]) -> dict[str, np.ndarray]:
        """Does without the threads and the memory of `in_batches` while slices hold them."""
        if not self._large.is_busy:
            return self._run(method, rows)
        lengths = batching.token_counts(self.predictor, rows)
        runs = runs_within([(self._cost, _SMALL_BYTES)], lengths)
        parts = [self.predictor(method, [*zip(*rows[run], strict=True)]) for run in runs]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
