"""Notices and progress bars, on standard error."""

import contextlib
import logging
import sys
from collections.abc import Iterator

from rich import progress
from rich.console import Console

log = logging.getLogger("rtezoo")


@contextlib.contextmanager
def notices(verbose: bool) -> Iterator[None]:
    """Prints the package's log messages for a while."""
    if not verbose or any(isinstance(each, _Notices) for each in log.handlers):
        yield
        return
    handler, before = _Notices(), (log.level, log.propagate)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(before[0])
        log.propagate = before[1]


def bar(title: str, verbose: bool) -> progress.Progress:
    """Returns a bar that shows only in a terminal or a notebook, and vanishes when it is done."""
    console = Console(stderr=True)
    return progress.Progress(
        title,
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        "{task.description}",
        progress.TimeRemainingColumn(),
        "left",
        console=console,
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=300,
        disable=not (verbose and (console.is_terminal or console.is_jupyter)),
    )


class _Notices(logging.Handler):
    """Looks standard error up for each message, since a bar takes its place to stay below them."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)
