"""Merges concurrent requests into batches, for one thread to run."""

import asyncio
import heapq
import itertools
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

Work = Callable[[str, list[Any]], Mapping[str, Any]]
"""From a method and rows to named columns of results, each with one item for each row."""


class _Request(NamedTuple):
    due: float
    number: int
    method: str
    rows: Sequence[Any]
    cost: float
    done: asyncio.Future[Mapping[str, Any]]


class Batcher:
    """Runs `work` on one batch at a time. Requests that come meanwhile make the next batches.

    So a lone request never waits, and batches grow with the load. The order is that of fair
    queueing: requests run in the order in which they would end if all shared the thread equally.
    A cheap one thus passes costly ones, and none starves. A cancelled one is left out.

    Args:
        max_batch: Rows to merge at most. A larger request runs alone.
        seconds: How long a batch should take, as `clock` counts.
        costs: The least and the most that `budget` may be.
    """

    def __init__(
        self,
        work: Work,
        max_batch: int,
        seconds: float,
        costs: tuple[float, float],
        clock: Callable[[], float],
    ) -> None:
        self.work, self.max_batch, self.seconds = work, max_batch, seconds
        self.costs, self.clock = costs, clock
        self._waiting: list[_Request] = []
        self._numbers = itertools.count()
        self._share = 0.0  # What a request would have had of the thread, had it always waited.
        self._budgets: dict[str, float] = {}
        self._thread = ThreadPoolExecutor(1, "rtezoo-batches")
        self._worker: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._worker is not None and not self._worker.done()

    def budget(self, method: str) -> float:
        """Returns the cost that takes `seconds`, at the speed of the method's latest batch."""
        least, most = self.costs
        return min(max(self._budgets.get(method, least), least), most)

    async def submit(self, method: str, rows: Sequence[Any], cost: float) -> Mapping[str, Any]:
        done = asyncio.get_running_loop().create_future()
        request = _Request(self._share + cost, next(self._numbers), method, rows, cost, done)
        heapq.heappush(self._waiting, request)
        if not self.is_busy:
            self._worker = asyncio.create_task(self._drain())
        return await done

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while batch := self._next_batch():
            self._share += sum(each.cost for each in batch) / (len(batch) + len(self._waiting))
            outcomes = await loop.run_in_executor(self._thread, self._outcomes, batch)
            for (*_, done), outcome in zip(batch, outcomes, strict=True):
                if not done.cancelled():
                    settle = (
                        done.set_exception if isinstance(outcome, Exception) else done.set_result
                    )
                    settle(outcome)

    def _next_batch(self) -> list[_Request]:
        batch: list[_Request] = []
        left, rows, cost = [], 0, 0.0
        while self._waiting:
            request = heapq.heappop(self._waiting)
            if request.done.cancelled():
                continue
            if batch and request.method != batch[0].method:
                left.append(request)
                continue
            rows, cost = rows + len(request.rows), cost + request.cost
            if batch and (rows > self.max_batch or cost > self.budget(request.method)):
                left.append(request)
                break
            batch.append(request)
        for request in left:
            heapq.heappush(self._waiting, request)
        return batch

    def _outcomes(self, batch: list[_Request]) -> list[Any]:
        """A batch that fails is halved until the fault is alone."""
        method, began = batch[0].method, self.clock()
        try:
            columns = self.work(method, [row for request in batch for row in request.rows])
        except Exception as error:
            if half := len(batch) // 2:
                return self._outcomes(batch[:half]) + self._outcomes(batch[half:])
            return [error]
        speed = sum(request.cost for request in batch) / max(self.clock() - began, 1e-9)
        self._budgets[method] = speed * self.seconds
        ends = itertools.accumulate((len(request.rows) for request in batch), initial=0)
        return [
            {name: column[start:end] for name, column in columns.items()}
            for start, end in itertools.pairwise(ends)
        ]
