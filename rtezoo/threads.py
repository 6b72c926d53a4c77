"""Runs batches side by side.

A recurrence is a chain of small ops. Splitting each op over the cores costs more in hand-offs
than it gains, so rtezoo runs independent chains side by side: the halves of a training step, or
the batches of a prediction. On two cores that is 1.4 to 1.8 times as fast.
"""

import collections
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

PARALLEL_BATCHES = 2  # Not taken from the machine, so that a seed draws the same dropout anywhere.
_IN_FLIGHT = PARALLEL_BATCHES + 1  # One more, so that a core never waits for Python.


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_IN_FLIGHT, "rtezoo")


os.register_at_fork(after_in_child=_pool.cache_clear)  # A child has none of its threads.


def parallel_map(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """`map` over one or more items, a few at a time."""
    running: collections.deque[Future[Any]] = collections.deque()
    items = iter(items)
    last = next(items)
    for following in items:
        running.append(_pool().submit(function, last))
        last = following
        if len(running) > _IN_FLIGHT:
            yield running.popleft().result()
    tail = function(last)  # In this thread, so that a small input needs no other.
    yield from (future.result() for future in running)
    yield tail
