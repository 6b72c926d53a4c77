"""The ways to run a recurrence on one set of weights.

packed     the packed scan, each loop in one CPU thread
portable   the packed scan, as a graph that any device can run; exports hold it
keras      padded batches through Keras's layers, which on a GPU call cuDNN
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Literal

import tensorflow as tf

Path = Literal["packed", "portable", "keras"]
_forced: ContextVar[Path | None] = ContextVar("recurrence_path", default=None)


@contextlib.contextmanager
def use_path(path: Path) -> Iterator[None]:
    """Makes the layers that are traced or run inside take `path`, whatever the devices."""
    token = _forced.set(path)
    try:
        yield
    finally:
        _forced.reset(token)


def current_path() -> Path:
    return _forced.get() or ("keras" if tf.config.get_visible_devices("GPU") else "packed")
