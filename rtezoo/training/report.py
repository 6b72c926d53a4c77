"""What a training says of its epochs, on standard error and for TensorBoard."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from rtezoo import formatting
from rtezoo.progress import bar, log

Advance = Callable[[float, float, float], None]
"""Hears the share of an epoch that is done, the pairs a second, and the mean loss."""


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

    def start(self, dev: float) -> None:
        log.info(f"before training  dev {formatting.titled(self.metric, dev)}")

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
