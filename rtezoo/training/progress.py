"""What a training says as it goes: notices and a bar on standard error, and TensorBoard events."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from rich import progress
from rich.console import Console

log = logging.getLogger("rtezoo")

Advance = Callable[[float, int, float], None]
"""Hears the share of an epoch that is done, the pairs in the whole epoch, and the mean loss."""


@contextlib.contextmanager
def notices(verbose: bool) -> Iterator[None]:
    """Prints the package's log messages for a while."""
    if not verbose:
        yield
        return
    handler, before = logging.StreamHandler(), (log.level, log.propagate)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(before[0])
        log.propagate = before[1]


class Report:
    """Shows the epochs of one training, and records them under `logs` if that is given."""

    def __init__(self, epochs: int, metric: str, logs: Path | None, verbose: bool) -> None:
        self.epochs, self.metric, self.verbose = epochs, metric, verbose
        self.events = tf.summary.create_file_writer(str(logs)) if logs else None

    @contextlib.contextmanager
    def epoch(self, number: int) -> Iterator[Advance]:
        """Shows a bar while an epoch runs."""
        console = Console(stderr=True)
        bar = progress.Progress(
            f"epoch {number}/{self.epochs}",
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            "{task.description}",
            progress.TimeRemainingColumn(),
            "left",
            console=console,
            transient=True,
            refresh_per_second=4,
            disable=not (self.verbose and (console.is_terminal or console.is_jupyter)),
        )
        with bar:
            task = bar.add_task("", total=1)

            def advance(share: float, pairs: int, loss: float) -> None:
                speed = share * pairs / max(bar.tasks[0].elapsed or 0, 1e-9)
                bar.update(
                    task, completed=share, description=f"loss {loss:.3f}  {speed:,.0f} pairs/s"
                )

            yield advance

    def finish_epoch(self, result: Mapping[str, Any], best: bool) -> None:
        dev = result["dev"]
        parts = [
            f"epoch {result['epoch']}/{self.epochs}",
            f"loss {result['loss']:.3f}",
            f"dev accuracy {dev:.2%}" if self.metric == "accuracy" else f"dev MAP {dev:.4f}",
            *([f"Occam n {result['occam_weight']:.3g}"] if "occam_weight" in result else []),
            f"{result['pairs_per_second']:,.0f} pairs/s",
        ]
        log.info("  ".join(parts) + ("  (best)" if best else ""))
        if self.events is None:
            return
        # `tf.summary.scalar` needs the TensorBoard package; this writes the same events.
        scalars = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"})
        values = {name: value for name, value in result.items() if name not in ("epoch", "dev")}
        with self.events.as_default():
            for tag, value in {**values, f"dev_{self.metric}": dev}.items():
                tf.summary.write(tag, value, result["epoch"], scalars)
        self.events.flush()
