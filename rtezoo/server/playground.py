"""The page at `/`: a plain form, answered with the prediction and its explanation."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from rtezoo.analysis import pages
from rtezoo.analysis.drawing import View
from rtezoo.errors import DataError, RtezooError
from rtezoo.runtime.batching import Row
from rtezoo.runtime.explanations import explain
from rtezoo.runtime.run import Run
from rtezoo.server.scheduling import Scheduler

_MOST_CANDIDATES, _EXPLAINED = 500, 10
_MOST_CHARACTERS = 50_000  # Of a text, which stands once for each candidate or deleted word.
_MOST_CELLS = 20_000  # Of a grid. Two long texts make a million, and a page of 45 MB.
_SHORT_FORM = 1024  # Bytes.


class Field(NamedTuple):
    name: str
    label: str
    rows: int = 1


_FIELDS = {
    "question": Field("question", "Question"),
    "candidates": Field(
        "candidates", f"Candidates, one a line; the best {_EXPLAINED} are shown", 6
    ),
}


class _Visit:
    """Lets the thread that writes a page predict through the scheduler, until it is abandoned."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._loop = scheduler, asyncio.get_running_loop()
        self._lock, self._is_abandoned = threading.Lock(), False
        self._awaited: Future[Any] = Future()

    def predict(self, rows: Sequence[Row]) -> Any:
        with self._lock:
            if self._is_abandoned:
                raise CancelledError
            work = self._scheduler.submit("predict", rows)
            self._awaited = asyncio.run_coroutine_threadsafe(work, self._loop)
        return self._awaited.result()

    def abandon(self) -> None:
        with self._lock:
            self._is_abandoned = True
            self._awaited.cancel()


class Playground:
    """Short forms and long ones have a thread each, so that a short one never waits for a long."""

    def __init__(self, run: Run, name: str, scheduler: Scheduler) -> None:
        self.run, self.name, self.scheduler = run, name, scheduler
        self._short, self._long = (ThreadPoolExecutor(1, "rtezoo-pages") for _ in range(2))

    async def page(self, form: bytes) -> str:
        """Returns the form, filled as it was posted, and the answer to it."""
        visit, loop = _Visit(self.scheduler), asyncio.get_running_loop()
        thread = self._short if len(form) <= _SHORT_FORM else self._long
        try:
            return await loop.run_in_executor(thread, self._page, form, visit)
        finally:
            visit.abandon()

    def _page(self, form: bytes, visit: _Visit) -> str:
        given = dict(parse_qsl(form.decode(errors="replace"), keep_blank_values=True))
        display = self.run.task.display
        fields = [_FIELDS.get(n) or Field(n, n.capitalize(), 2) for n in display.forms[0]]
        views, error = [], None
        if given:
            first, second = (given.get(field.name, "") for field in fields)
            try:
                seconds = _candidates(second) if fields[1].name == "candidates" else [second]
                views = [self._view(*pair, visit) for pair in self._best(first, seconds, visit)]
            except RtezooError as mistake:
                error = str(mistake)
        shown = {"fields": fields, "given": given, "action": display.action, "error": error}
        return pages.render(
            "playground.html", name=self.name, model=self.run.name, views=views, **shown
        )

    def _best(self, first: str, seconds: list[str], visit: _Visit) -> list[tuple[str, str]]:
        if max(map(len, (first, *seconds))) > _MOST_CHARACTERS:
            raise DataError(f"A text may have up to {_MOST_CHARACTERS:,} characters. Give a part.")
        pairs = [(first, second) for second in seconds]
        if len(pairs) == 1:
            return pairs
        scores = visit.predict(pairs)[self.run.task.output]
        return [pairs[n] for n in (-scores).argsort(kind="stable")[:_EXPLAINED]]

    def _view(self, first: str, second: str, visit: _Visit) -> View:
        found = explain(self.run.predictor, self.run.task, first, second, visit.predict)
        if found.grid and len(found.grid.rows) * len(found.grid.columns) > _MOST_CELLS:
            method = (
                f"{found.method} is too large to show here; `rtezoo explain` draws it. The texts"
            )
            found = found._replace(method=method, grid=None)
        return View.of(found)


def _candidates(lines: str) -> list[str]:
    candidates = [line for line in lines.splitlines() if line.strip()]
    if not 0 < len(candidates) <= _MOST_CANDIDATES:
        raise DataError(f"Give between 1 and {_MOST_CANDIDATES} candidates, one on each line.")
    return candidates
