"""Times the fine-tuning of one checkpoint, on the same pairs, batch size and precision.

    python -m benchmarks.fine_tuning --data=multinli/train.jsonl.gz

Each trainer has a new process and both cores. The first epoch holds all tracing and warming up.
"""

import itertools
from collections.abc import Sequence
from typing import Any

from absl import app, flags

import rtezoo
from benchmarks.harness.processes import Remote
from benchmarks.harness.tables import hardware, markdown, write_section
from rtezoo.cli.startup import start_tensorflow
from rtezoo.data.tables import read_rows

TRAINERS = {
    "rtezoo": "benchmarks.fine_tuning:Ours",
    "sentence-transformers' trainer": "benchmarks.peers.fine_tuners:SentenceTransformers",
    "A length-sorted PyTorch loop": "benchmarks.peers.fine_tuners:SortedLoop",
}
_BATCH = 32


class Ours:
    def train(
        self, name: str, rows: Sequence, epochs: int, batch: int, bfloat16: bool
    ) -> list[float]:
        start_tensorflow()
        options: Any = {"epochs": epochs, "batch_size": batch, "min_steps": 0, "verbose": False}
        precision = "mixed_bfloat16" if bfloat16 else "float32"
        run = rtezoo.train(
            init=f"hf://{name}", train=rows, dev=rows[:8], precision=precision, **options
        )
        return [len(rows) / epoch["pairs_per_second"] for epoch in run.metrics["history"]]


def main(_: Sequence[str]) -> None:
    given = flags.FLAGS
    pairs = [(*row.pair, row.label) for row in itertools.islice(read_rows(given.data), given.pairs)]
    results = {}
    for title, kind in TRAINERS.items():
        with Remote(kind) as trainer:
            first, second = trainer("train", given.checkpoint, pairs, 2, _BATCH, given.bfloat16)
            results[title] = first, len(pairs) / second, trainer.peak_mb() / 1000
    ours = results["rtezoo"][1]
    rows = [
        [title, f"{first:.0f}", f"{speed:.1f}", f"{ours / speed:.2f}x", f"{peak:.1f}"]
        for title, (first, speed, peak) in results.items()
    ]
    header = "Trainer", "First epoch, s", "Then, pairs/s", "rtezoo's lead", "Peak GB"
    precision = "bfloat16" if given.bfloat16 else "float32"
    note = f"`{given.checkpoint}`, {len(pairs):,} pairs in batches of {_BATCH}, {precision}."
    write_section("fine-tuning speed", f"{markdown(header, rows, 4)}\n\n{note} {hardware()}")


if __name__ == "__main__":  # The children import this module again, and must not define its flags.
    flags.DEFINE_string("data", None, "Pairs with the checkpoint's labels.", required=True)
    flags.DEFINE_string("checkpoint", "cross-encoder/nli-deberta-v3-xsmall", "A hub name.")
    flags.DEFINE_integer("pairs", 640, "How many to train on.")
    flags.DEFINE_bool("bfloat16", True, "Compute in bfloat16.")
    app.run(main)
