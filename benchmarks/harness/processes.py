"""Runs contestants and the stock commands as processes, and reads what they cost, on Linux."""

import contextlib
import multiprocessing
import os
import pkgutil
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, Self

RTEZOO = [sys.executable, "-m", "rtezoo"]
_SPAWN = multiprocessing.get_context("spawn")
_held: list[Any] = []


class Remote:
    """An object in a process of its own, so that it keeps its own threads and allocator.

    Args:
        kind: "module:Class", which only that process imports.
        arguments: Those of the class.
        beside: Another `Remote`, whose process it shares.
    """

    def __init__(self, kind: str, *arguments: Any, beside: "Remote | None" = None) -> None:
        self._pool: ProcessPoolExecutor = beside._pool if beside else ProcessPoolExecutor(1, _SPAWN)
        self._made = self._pool.submit(_make, kind, *arguments)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def __call__(self, method: str, *arguments: Any) -> Any:
        return self.start(method, *arguments).result()

    def start(self, method: str, *arguments: Any) -> Future[Any]:
        return self._pool.submit(_call, self._made.result(), method, *arguments)

    def wait(self) -> None:
        """Returns once the object has been made."""
        self._made.result()

    def peak_mb(self) -> float:
        """Returns the most memory that the process has held since this was last asked."""
        pid = self._pool.submit(os.getpid).result()
        peak = resident_mb(pid, peak=True)
        Path(f"/proc/{pid}/clear_refs").write_text("5")
        return peak


def _make(kind: str, *arguments: Any) -> int:
    _held.append(pkgutil.resolve_name(kind)(*arguments))
    return len(_held) - 1


def _call(place: int, method: str, *arguments: Any) -> Any:
    return getattr(_held[place], method)(*arguments)


def one_to_a_core() -> ProcessPoolExecutor:
    """Returns a pool of single-threaded workers, which gets through many small runs the soonest."""
    os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"
    return ProcessPoolExecutor(mp_context=_SPAWN)


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def cost_of(command: Sequence[str], quiet: bool = True) -> Cost:
    """Runs a command to its end. `wait4` would count this process's memory too."""
    began, peak, output = time.perf_counter(), 0.0, subprocess.DEVNULL if quiet else None
    with subprocess.Popen(command, stdout=output, stderr=output) as process:
        while process.poll() is None:
            peak = max(peak, resident_mb(process.pid, peak=True))
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - began, peak)


@contextlib.contextmanager
def serving(run: str | Path, *options: str) -> Iterator[tuple[str, int]]:
    """Runs `rtezoo serve` on a free port, and yields the address to predict at and its pid."""
    command = [*RTEZOO, "serve", f"--model={run}", "--port=0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr is not None
        try:
            notices = (re.match(r"Serving (\S+)", line) for line in server.stderr)
            yield next(filter(None, notices))[1], server.pid
        finally:
            server.terminate()


def resident_mb(pid: int, peak: bool = False) -> float:
    """Returns a process's memory now, or its most so far; 0 once it has ended."""
    status = Path(f"/proc/{pid}/status").read_text()
    found = re.search(rf"{'VmHWM' if peak else 'VmRSS'}:\s+(\d+)", status)
    return int(found[1]) * 1024 / 1e6 if found else 0.0
