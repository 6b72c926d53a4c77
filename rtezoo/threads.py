"""How the devices are shared out.

A recurrence is a chain of small ops. Splitting each op over the cores costs more in hand-offs
than it gains, so rtezoo runs independent chains side by side: the halves of a training step, or
the batches of a prediction. On two cores that is 1.4 to 1.8 times as fast.
"""

import collections
import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import tensorflow as tf

PARALLEL_BATCHES = (
    2  # Fixed, not taken from the machine, so that a seed draws the same dropout anywhere.
)
_IN_FLIGHT = PARALLEL_BATCHES + 1  # One more, so that a lane never waits for Python.
_pool = ThreadPoolExecutor(_IN_FLIGHT, "rtezoo")  # Its threads start when first needed.


def prepare_devices() -> None:
    """Lets GPU memory grow on demand, and gives each lane its share of the cores.

    It changes nothing once TensorFlow has started, nor a thread count that the user has chosen.
    """
    with contextlib.suppress(RuntimeError, ValueError):
        for gpu in tf.config.list_physical_devices("GPU"):
            tf.config.experimental.set_memory_growth(gpu, True)
    threading = tf.config.threading
    if threading.get_intra_op_parallelism_threads() or "TF_NUM_INTRAOP_THREADS" in os.environ:
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with contextlib.suppress(RuntimeError):  # Its thread pools already exist.
        threading.set_intra_op_parallelism_threads(max(1, (cores or 1) // PARALLEL_BATCHES))


def parallel_map(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """`map` over one or more items, a few at a time."""
    running: collections.deque[Future[Any]] = collections.deque()
    items = iter(items)
    last = next(items)
    for following in items:
        running.append(_pool.submit(function, last))
        last = following
        if len(running) > _IN_FLIGHT:
            yield running.popleft().result()
    tail = function(last)  # In this thread, so that a small input needs no other.
    yield from (future.result() for future in running)
    yield tail


def untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Turns off tf.data's autotuner, whose thread can hang the end of an iteration for good.

    Its rewrites go too: they find nothing in our pipelines, and delay each iterator.
    """
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    return dataset.with_options(options)
