"""One checkout of rtezoo, driven through its public API so that any version will do."""

import contextlib
import importlib
import logging
import os
import queue
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from benchmarks.harness.timing import seconds


class _Fitted(Exception):
    pass


class Checkout(logging.Handler):
    """Holds a training still at the line that it logs after each epoch, until its next turn.

    So two checkouts can take turns by the epoch, and each traces its graphs only once. It needs a
    process in which rtezoo has not been imported.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        sys.path.insert(0, str(path))
        self.rtezoo = importlib.import_module("rtezoo")
        if not Path(self.rtezoo.__file__ or "").is_relative_to(path):
            raise ValueError(f"Expected rtezoo from {path}, but got {self.rtezoo.__file__}.")
        importlib.import_module("tensorflow").get_logger().setLevel("ERROR")
        self.turns, self.pauses = threading.Semaphore(0), queue.SimpleQueue[None]()
        self.stops_when_fitted = False
        log = logging.getLogger("rtezoo")
        log.handlers, log.propagate = [self], False
        log.setLevel(logging.INFO)

    def handle(self, record: logging.LogRecord) -> Any:
        if record.getMessage().startswith("epoch "):
            self.pauses.put(None)
            self.turns.acquire()
        elif record.getMessage().startswith("C ") and self.stops_when_fitted:
            raise _Fitted

    def start_training(self, model: str, arguments: dict[str, Any]) -> None:
        """Returns after the first epoch."""
        self.training: Future[Any] = Future()

        def train() -> None:
            try:
                self.training.set_result(self.rtezoo.train(model, verbose=False, **arguments))
            except Exception as error:
                self.training.set_exception(error)
            self.pauses.put(None)

        threading.Thread(target=train, daemon=True).start()  # A held one must not keep us alive.
        self._wait_for_epoch()

    def next_epoch(self) -> None:
        self.turns.release()
        self._wait_for_epoch()

    def finish_training(self) -> list[float]:
        """Keeps the run, and returns the pairs a second of each epoch's steps but the first's."""
        self.turns.release()
        self.run = self.training.result()
        self.pauses.get()
        return [epoch["pairs_per_second"] for epoch in self.run.metrics["history"][1:]]

    def fit(self, model: str, arguments: dict[str, Any]) -> None:
        """Trains a model without epochs, and keeps the run."""
        self.stops_when_fitted = False
        self.run = self.rtezoo.train(model, verbose=False, **arguments)

    def time_fitting(self, model: str, arguments: dict[str, Any]) -> float:
        """Returns the seconds of `train` until it logs its first fit. After that it would trace."""

        def fit() -> None:
            with contextlib.suppress(_Fitted):
                self.rtezoo.train(model, verbose=False, **arguments)
                raise RuntimeError("The training ended without logging a fit.")

        self.stops_when_fitted = True
        return seconds(fit)

    def time_predicting(self, calls: Sequence[Sequence[tuple[str, str]]]) -> float:
        return seconds(lambda: [*map(self.run.predict, calls)])

    def _wait_for_epoch(self) -> None:
        self.pauses.get()
        if self.training.done():
            self.training.result()
            raise RuntimeError("The training ended without logging as many epochs as were asked.")
