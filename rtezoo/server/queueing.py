"""Merges concurrent requests into batches."""

import asyncio
import collections
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rtezoo.server.protocol import HTTPError

Work = Callable[[list[Any]], Mapping[str, Any]]
"""From rows to named columns of results, each with one item for each row."""

_MOST_WAITING_SIZE = 2**28


class _Request(NamedTuple):
    rows: list[Any]
    size: int
    done: asyncio.Future[Mapping[str, Any]]


class Batcher:
    """Runs `work` on one batch at a time. Requests that come meanwhile make the next batch.

    So a lone request never waits, and batches grow with the load.

    Args:
        max_batch: Rows to merge at most. A larger request runs alone.
        max_queue: Requests that may wait.
    """

    def __init__(self, work: Work, max_batch: int, max_queue: int) -> None:
        self.work, self.max_batch, self.max_queue = work, max_batch, max_queue
        self._waiting: collections.deque[_Request] = collections.deque()
        self._size = 0
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, rows: list[Any], size: int) -> Mapping[str, Any]:
        """Returns the results for `rows`, which hold `size` characters."""
        if len(self._waiting) >= self.max_queue or self._size > _MOST_WAITING_SIZE:
            raise HTTPError(f"The queue is full, at {len(self._waiting)} requests. Try again.", 429)
        request = _Request(rows, size, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        self._size += size
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        return await request.done

    async def _drain(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft()]
            count = len(batch[0].rows)
            while self._waiting and (count := count + len(self._waiting[0].rows)) <= self.max_batch:
                batch.append(self._waiting.popleft())
            self._size -= sum(request.size for request in batch)
            outcomes = await asyncio.to_thread(self._outcomes, [request.rows for request in batch])
            for (*_, done), outcome in zip(batch, outcomes, strict=True):
                if not done.cancelled():
                    (done.set_exception if isinstance(outcome, Exception) else done.set_result)(
                        outcome
                    )

    def _outcomes(self, requests: list[list[Any]]) -> list[Any]:
        """A batch that fails is halved until the fault is alone."""
        try:
            columns = self.work([row for rows in requests for row in rows])
        except Exception as error:
            if half := len(requests) // 2:
                return self._outcomes(requests[:half]) + self._outcomes(requests[half:])
            return [error]
        outcomes, start = [], 0
        for rows in requests:
            outcomes.append({name: of[start : start + len(rows)] for name, of in columns.items()})
            start += len(rows)
        return outcomes
