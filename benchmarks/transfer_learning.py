"""Measures what the packaged model and a teacher add on small data: on SICK and on WikiQA.

    python -m benchmarks.transfer_learning --sick=FOLDER --wikiqa=FOLDER --vectors=glove300.bin

It needs the `teacher` extra. Runs train side by side, one to a core. A result under --work is kept,
so this can be interrupted; delete the folder to measure anew.
"""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import app, flags

import rtezoo
from benchmarks.harness.cache import cached
from benchmarks.harness.processes import one_to_a_core
from benchmarks.harness.tables import markdown, minutes, spread, write_section
from rtezoo import pretrained
from rtezoo.cli.startup import start_tensorflow
from rtezoo.data.tables import read_rows

SICK = flags.DEFINE_string("sick", None, "SICK's folder.", required=True)
WIKIQA = flags.DEFINE_string("wikiqa", None, "WikiQA's folder.", required=True)
VECTORS = flags.DEFINE_string("vectors", None, "300-d GloVe.", required=True)
WORK = flags.DEFINE_string("work", "runs/transfer_learning", "Where the results go.")

TEACHER = "cross-encoder/ms-marco-MiniLM-L6-v2"
SEEDS, SICK_PAIRS = 3, 500


class Job(NamedTuple):
    table: str
    row: str
    arguments: dict[str, Any]


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    Path(WORK.value).mkdir(parents=True, exist_ok=True)
    jobs = [*wikiqa_jobs(), *sick_jobs()]
    paths = [
        Path(WORK.value, f"{job.table} {job.row} {job.arguments['seed']}.json") for job in jobs
    ]
    with one_to_a_core() as pool:
        results = list(pool.map(measure, jobs, paths))
    for table, metric, scale, digits in (("sick", "accuracy", 100, 1), ("wikiqa", "map", 1, 3)):
        rows = []
        for row in dict.fromkeys(job.row for job in jobs if job.table == table):
            own = [r for job, r in zip(jobs, results, strict=True) if job[:2] == (table, row)]
            scores = ([scale * r[split][metric] for r in own] for split in ("dev", "test"))
            slowest = minutes(max(r["seconds"] for r in own))
            rows.append([row, *(spread(each, digits) for each in scores), slowest])
        write_section(table, markdown(["Training", "Dev", "Test", "CPU time"], rows, 3))


def sick_jobs() -> Iterator[Job]:
    """Each seed draws its own training pairs."""
    train, dev, test = (
        next(Path(SICK.value).glob(f"SICK_{n}*")) for n in ("train", "trial", "test")
    )
    rows = [row[1:4] for row in read_rows(train)]
    starts: dict[str, dict[str, str]] = {
        "`--vectors=none`": {"model": "fast_align", "vectors": "none"},
        "With the packaged word vectors": {"model": "fast_align"},
        "`--init=fast_align_en`": {"init": pretrained.WORDS},
    }
    for row, start in starts.items():
        for seed in range(SEEDS):
            drawn = [
                rows[n] for n in np.random.default_rng(seed).permutation(len(rows))[:SICK_PAIRS]
            ]
            yield Job(
                "sick", row, {"train": drawn, "dev": dev, "test": test, "seed": seed, **start}
            )


def wikiqa_jobs() -> Iterator[Job]:
    train, dev, test = (
        next(Path(WIKIQA.value).glob(f"*{n}.tsv*")) for n in ("train", "dev", "test")
    )
    if not (soft_labels := Path(WORK.value, "wikiqa.jsonl")).exists():
        rtezoo.label(TEACHER, train, out=soft_labels, exclude=[dev, test], bfloat16=True)
    student = {"train": soft_labels, "lexical": 0, "negatives": 0}
    ways: dict[str, dict[str, Any]] = {
        "With the teacher, from `--init=fast_align_en`": {**student, "init": pretrained.WORDS},
        "With the teacher": student,
        "The default recipe, labels only": {"train": train},
    }
    shared = {"model": "fast_align_ranker", "dev": dev, "test": test, "vectors": VECTORS.value}
    for row, way in ways.items():
        yield from (Job("wikiqa", row, {**shared, **way, "seed": seed}) for seed in range(SEEDS))


def measure(job: Job, path: Path) -> dict[str, Any]:
    def train() -> dict[str, Any]:
        start_tensorflow()
        began = time.process_time()
        metrics = rtezoo.train(**job.arguments, verbose=False).metrics
        print(path.stem, flush=True)
        return {**metrics, "seconds": time.process_time() - began}

    return cached(path, train)


if __name__ == "__main__":
    app.run(main)
