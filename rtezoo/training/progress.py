"""What a training says as it goes: notices and a bar on standard error, and TensorBoard events."""

import contextlib
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from rich import progress
from rich.console import Console

from rtezoo import formatting

log = logging.getLogger("rtezoo")

Advance = Callable[[float, float, float], None]
"""Hears the share of an epoch that is done, the pairs a second, and the mean loss."""


@contextlib.contextmanager
def notices(verbose: bool) -> Iterator[None]:
    """Prints the package's log messages for a while."""
    if not verbose:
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


class Report:
    """Shows the epochs of one training, and records them under `logs` if that is given."""

    def __init__(self, epochs: int, metric: str, logs: Path | None, verbose: bool) -> None:
        self.epochs, self.metric, self.verbose = epochs, metric, verbose
        self.events = tf.summary.create_file_writer(str(logs)) if logs else None

    @contextlib.contextmanager
    def epoch(self, number: int) -> Iterator[Advance]:
        """Shows a bar while an epoch runs."""
        with bar(f"epoch {number}/{self.epochs}", self.verbose) as shown:
            task = shown.add_task("", total=1)

            def advance(share: float, speed: float, loss: float) -> None:
                shown.update(
                    task, completed=share, description=f"loss {loss:.3f}  {speed:,.0f} pairs/s"
                )

            yield advance

    def finish_epoch(self, result: Mapping[str, Any], best: bool) -> None:
        dev = result["dev"]
        parts = [
            f"epoch {result['epoch']}/{self.epochs}",
            f"loss {result['loss']:.3f}",
            f"dev {formatting.titled(self.metric, dev)}",
            *([f"Occam n {result['occam_weight']:.3g}"] if "occam_weight" in result else []),
            f"{result['pairs_per_second']:,.0f} pairs/s",
        ]
        log.info("  ".join(parts) + ("  (best)" if best else ""))
        self.record([result])

    def record(self, results: Iterable[Mapping[str, Any]]) -> None:
        """Writes epochs' results for TensorBoard."""
        if self.events is None:
            return
        # `tf.summary.scalar` needs the TensorBoard package; this writes the same events.
        scalars = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"})
        with self.events.as_default():
            for result in results:
                for name, value in result.items():
                    if name != "epoch":
                        tag = f"dev_{self.metric}" if name == "dev" else name
                        tf.summary.write(tag, value, result["epoch"], scalars)
        self.events.flush()
