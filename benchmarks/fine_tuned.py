"""Fine-tunes transformers with the stock command and the default recipes, and scores each once.

python -m benchmarks.fine_tuned --data=FOLDER [--jobs=sick,mrpc]
"""

import itertools
import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from absl import app, flags

from benchmarks.harness.processes import RTEZOO, cost_of
from benchmarks.harness.tables import hardware, markdown, minutes
from benchmarks.harness.workloads import write_csv
from rtezoo import pretrained
from rtezoo.data.tables import read_rows
from rtezoo.tasks.base import SAMPLE

DATA = flags.DEFINE_string("data", None, "The folder of the data sets.", required=True)
JOBS = flags.DEFINE_list("jobs", None, "Some of: sample, sick, mrpc, wikiqa, xnli.")

_RERANKER = "hf://cross-encoder/ms-marco-MiniLM-L6-v2"
_MULTILINGUAL = "hf://sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Job(NamedTuple):
    """`start` is scored untouched too, if it has the data's labels."""

    name: str
    arguments: Sequence[str]
    tests: Sequence[Path]
    start: str | None = None


def jobs(data: Path, scratch: Path) -> Iterator[Job]:
    sick, mrpc, qa = data / "transfer/SICK", data / "transfer/MRPC", data / "qa/wikiqa"
    rows = [row[1:4] for row in read_rows(sick / "SICK_train.txt.gz")]
    few = write_csv(scratch / "sick.csv", Random(0).sample(rows, 500))
    rows = [row[1:4] for row in read_rows(data / "nli/multinli/train_extra.jsonl.gz")]
    english = write_csv(scratch / "english.csv", itertools.islice(rows, 8000))
    yield Job("sample", [], [SAMPLE / "test.csv"], pretrained.TRANSFORMER)
    yield Job(
        "sick",
        [f"--train={few}", f"--dev={sick}/SICK_trial.txt.gz"],
        [sick / "SICK_test_annotated.txt.gz"],
    )
    yield Job(
        "mrpc",
        [f"--train={mrpc}/msr_paraphrase_train.txt.gz"],
        [mrpc / "msr_paraphrase_test.txt.gz"],
    )
    yield Job(
        "wikiqa",
        [
            f"--init={_RERANKER}",
            f"--train={qa}/WikiQA-train.tsv.gz",
            f"--dev={qa}/WikiQA-dev.tsv.gz",
        ],
        [qa / "WikiQA-test.tsv.gz"],
        _RERANKER,
    )
    yield Job(
        "xnli",
        [f"--init={_MULTILINGUAL}", f"--train={english}", "--epochs=1", "--set=hold_out=0.05"],
        [data / f"nli/xnli_{language}/dev.jsonl.gz" for language in ("de", "zh")],
    )


def scores(run: object, tests: Sequence[Path]) -> str:
    """Returns the accuracy or the MAP on each file, in per cent."""
    commands = ([*RTEZOO, "evaluate", f"--model={run}", f"--data={f}", "--json"] for f in tests)
    found = (json.loads(subprocess.check_output(command)) for command in commands)
    return ", ".join(f"{100 * each.get('accuracy', each.get('map')):.1f}" for each in found)


def main(_: Sequence[str]) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, arguments, tests, start in jobs(Path(DATA.value), Path(scratch)):
            if name in (JOBS.value or [name]):
                out = Path(scratch, name)
                seconds, mb = cost_of([*RTEZOO, "train", *arguments, f"--out={out}"], quiet=False)
                before = scores(start, tests) if start else "–"
                rows.append(
                    [name, before, scores(out, tests), minutes(seconds), f"{mb / 1000:.1f}"]
                )
                print(rows[-1], flush=True)
    print(
        markdown(["Job", "Untouched", "Fine-tuned", "Time", "GB"], rows, 4), hardware(), sep="\n\n"
    )


if __name__ == "__main__":
    app.run(main)
