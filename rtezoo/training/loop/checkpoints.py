"""The one file from which an interrupted training goes on, and the signals that ask for it."""

import contextlib
import io
import json
import os
import signal
import threading
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from rtezoo.errors import RunError
from rtezoo.progress import log
from rtezoo.runtime.run_writer import RunWriter
from rtezoo.training.strategies import from_chief

_DAMAGED = (ValueError, KeyError, EOFError, zipfile.BadZipFile)


class State(NamedTuple):
    """All that a training has changed since it began: plain values, and arrays."""

    values: dict[str, Any]
    arrays: Sequence[np.ndarray]


class Checkpoint:
    """Keeps a training's `State`, if this process has a `writer` to write to.

    Args:
        identity: The model, settings and data, by name. Only the same ones resume.
        seconds: The time between saves within an epoch.
    """

    def __init__(
        self,
        writer: RunWriter | None = None,
        identity: Mapping[str, Any] | None = None,
        seconds: float = 0,
    ) -> None:
        self.writer, self.seconds = writer, seconds
        self.path = writer.checkpoint if writer else None
        self.identity = json.loads(json.dumps(identity or {}))
        self.signal = 0  # One that has asked this process to stop.
        self._saved_at = time.monotonic()

    @property
    def due(self) -> bool:
        return self.path is not None and time.monotonic() - self._saved_at >= self.seconds

    def save(self, state: State) -> None:
        """Replaces the file in one move, so that a fault leaves the last one whole."""
        if self.path is None:
            return
        header = json.dumps({"identity": self.identity, "values": state.values})
        partial = self.path.with_suffix(".partial")
        try:
            with partial.open("wb") as file:
                np.savez(file, np.array(header), *state.arrays)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)
        self._saved_at = time.monotonic()

    def load(self, strategy: tf.distribute.Strategy) -> State | None:
        """Returns the chief's saved state in every process, so only the chief needs the folder."""
        chiefs = json.loads(from_chief(strategy, json.dumps(self.identity).encode()))
        if differences := _differences(chiefs, self.identity):
            raise RunError(f"This worker differs from the chief: {differences}.")
        content = from_chief(strategy, self._resumable())
        return _parse(content)[1] if content else None

    @contextlib.contextmanager
    def deferring_signals(self) -> Iterator[None]:
        """Notes a first SIGINT or SIGTERM in `signal`, and delivers it when the block ends."""

        def note(number: int, _: object) -> None:
            self.signal = number
            restore.close()  # A second signal acts at once.

        with contextlib.ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    if signal.getsignal(number) not in (None, signal.SIG_IGN):
                        restore.callback(signal.signal, number, signal.signal(number, note))
            yield
        if self.signal:
            signal.raise_signal(self.signal)

    def _resumable(self) -> bytes:
        if self.writer is None or not self.writer.checkpoint.exists():
            return b""
        content = self.writer.checkpoint.read_bytes()
        try:
            differences = _differences(_parse(content)[0], self.identity)
            problem = differences and f"it had other data or settings ({differences})"
        except _DAMAGED as error:
            problem = f"its checkpoint is damaged ({error})"
        if not problem:
            return content
        self.writer.check_unused(f", but {problem}")
        log.info(f"Starting afresh over an unfinished run: {problem}.")
        return b""


def saved_identity(path: Path) -> dict[str, Any]:
    """Returns the identity in a checkpoint, or nothing if there is no whole one."""
    with contextlib.suppress(OSError, *_DAMAGED), np.load(path) as saved:
        return json.loads(saved["arr_0"].item())["identity"]
    return {}


def _parse(content: bytes) -> tuple[dict[str, Any], State]:
    with np.load(io.BytesIO(content)) as saved:
        header, *arrays = saved.values()
    parts = json.loads(header.item())
    return parts["identity"], State(parts["values"], arrays)


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    changed = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    return "; ".join(f"{name} was {old.get(name)}, and is {new.get(name)}" for name in changed[:4])
