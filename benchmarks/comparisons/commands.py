"""What comes before and after the arithmetic: starting, reading, loading and exporting."""

import functools
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import rtezoo
from benchmarks.harness.processes import RTEZOO, cost_of
from benchmarks.harness.tables import markdown
from benchmarks.harness.timing import quickest, seconds
from benchmarks.harness.workloads import write_csv
from rtezoo import pretrained
from rtezoo.data.examples import read_examples
from rtezoo.data.tables import read_rows


def table(folder: Path, vectors: Path) -> str:
    from gensim.models import KeyedVectors

    from rtezoo.text.vectors import load_vectors
    from rtezoo.text.vocabulary import count_words

    examples = read_examples(train := next(folder.glob("nli/snli/train.jsonl*")))
    words, pair = count_words(examples.texts), ("--premise=A dog runs.", "--hypothesis=It moves.")
    with tempfile.TemporaryDirectory() as scratch:
        model = f"--model={pretrained.WORDS}"
        commands = {
            "`python -c 'import tensorflow'`": [sys.executable, "-c", "import tensorflow"],
            "`rtezoo list`": [*RTEZOO, "list"],
            "`rtezoo predict`, one pair, `fast_align_en`": [*RTEZOO, "predict", model, *pair],
            "`rtezoo export`, `fast_align_en`": [
                *RTEZOO,
                "export",
                model,
                f"--out={scratch}/export",
            ],
        }
        rounds = [{job: cost_of(each) for job, each in commands.items()} for _ in range(3)]
        costs = {job: min(each[job] for each in rounds) for job in commands}
        copy = write_csv(Path(scratch, "train.csv"), (row[1:4] for row in read_rows(train)))
        calls: dict[str, Callable[[], object]] = {
            f"Reading {len(examples):,} pairs from gzipped JSON Lines": lambda: read_examples(
                train
            ),
            "The same from CSV": lambda: read_examples(copy),
            "Taking their words, and the first 50,000, from binary GloVe": functools.partial(
                load_vectors, vectors, words, 50_000
            ),
            "gensim's loading of that file": functools.partial(
                KeyedVectors.load_word2vec_format, vectors, binary=True
            ),
            "`rtezoo.load`, `fast_align_en`": lambda: rtezoo.load(
                pretrained.FOLDER / pretrained.WORDS
            ),
        }
        times = quickest({job: functools.partial(seconds, call) for job, call in calls.items()})
    rows = [[job, f"{taken:.1f}", f"{mb / 1000:.1f}"] for job, (taken, mb) in costs.items()]
    rows += ([job, f"{taken:.1f}", ""] for job, taken in times.items())
    return markdown(["Job", "Seconds", "GB"], rows, numbers=2)
