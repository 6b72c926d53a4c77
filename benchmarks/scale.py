"""Trains on ten times SNLI's size, and streams rows through `predict`, `embed` and an export.

    python -m benchmarks.scale --data=train.jsonl.gz --dev=dev.jsonl.gz --vectors=F

The large file repeats --data, and every repeat adds other words to both sentences.
"""

import itertools
import json
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

import rtezoo
from benchmarks.harness.processes import RTEZOO, Remote, cost_of, resident_mb
from benchmarks.harness.tables import markdown, write_section
from benchmarks.harness.timing import seconds
from benchmarks.harness.workloads import write_csv
from benchmarks.peers.case import BATCH
from rtezoo.cli.startup import start_tensorflow
from rtezoo.data.examples import Examples, read_examples
from rtezoo.runtime.folder import EXPORT

DATA = flags.DEFINE_string("data", None, "SNLI training pairs.", required=True)
DEV = flags.DEFINE_string("dev", None, "SNLI's dev set.", required=True)
VECTORS = flags.DEFINE_string("vectors", None, "300-d GloVe.", required=True)
WORK = flags.DEFINE_string("work", "runs/scale", "Where the files go; about 1.5 GB.")
PAIRS = flags.DEFINE_integer("pairs", 5_500_000, "Pairs in the large file.")
ROWS = flags.DEFINE_integer("rows", 1_000_000, "Rows to stream.")

_TIMED_SECONDS = 15
_ENDINGS = "today again there too now here then alone twice first"


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    work, examples = Path(WORK.value), read_examples(DATA.value)
    work.mkdir(parents=True, exist_ok=True)
    rows: list[list[Any]] = []
    for count in (len(examples), PAIRS.value):
        start, rate, memory = training(varied(examples, count, work), work / "unfinished")
        rows.append([f"`train`, {count:,} pairs", f"{start:.0f} to the first step", rate, memory])
    small: dict[str, Any] = {"units": 16, "hidden": 16, "epochs": 1, "overwrite": True}
    run = rtezoo.train("infersent_lstm", train=DEV.value, out=work / "run", **small)
    for command, out in {"predict": "out.csv", "embed": "out.npy"}.items():
        for count in (ROWS.value // 10, ROWS.value):
            given = f"--model={run.path}", f"--data={varied(examples, count, work)}", "--overwrite"
            columns = ["--columns=text:hypothesis"] * (command == "embed")
            taken, memory = cost_of([*RTEZOO, command, *given, *columns, f"--out={work / out}"])
            rows.append([f"`{command}`, {count:,} rows", f"{taken:.0f}", count / taken, memory])
    count = ROWS.value // 10
    pairs = list(read_examples(varied(examples, count, work)).pairs())
    with Remote("benchmarks.comparisons.saved_model:SavedModel", work / "run" / EXPORT) as export:
        taken = export("loading_seconds") + export("time", [pairs])
        rows.append(
            [f"The SavedModel, {count:,} rows", f"{taken:.0f}", count / taken, export.peak_mb()]
        )
    fed = feeding(read_examples(varied(examples, ROWS.value, work)), run.model)
    cells = [[job, taken, f"{rate:,.0f}", f"{mb / 1000:.2f}"] for job, taken, rate, mb in rows]
    cells.append([f"The input pipeline alone, {ROWS.value:,} pairs", "–", f"{fed:,.0f}", "–"])
    write_section("scale", markdown(["Job", "Seconds", "Rows/s", "Peak GB"], cells, 3))


def varied(examples: Examples, count: int, folder: Path) -> Path:
    def rows() -> Iterator[tuple[str, str, str]]:
        for a, b in itertools.product(_ENDINGS.split(), repeat=2):
            for (premise, hypothesis), n in zip(examples.pairs(), examples.targets, strict=True):
                yield f"{premise} {a} {b}", f"{hypothesis} {b} {a}", examples.labels[n]

    path = folder / f"{count}.csv"
    return path if path.exists() else write_csv(path, itertools.islice(rows(), count))


def training(data: Path, out: Path) -> tuple[float, float, float]:
    """Returns the seconds before the first step, and pairs/s and peak MB, from two checkpoints."""
    shutil.rmtree(out, ignore_errors=True)
    given = f"--train={data}", f"--dev={DEV.value}", f"--vectors={VECTORS.value}", f"--out={out}"
    command = [*RTEZOO, "train", "--model=inner_attention", *given, "--set=checkpoint_seconds=5"]
    began, path = time.time(), out / "rtezoo.unfinished/checkpoint.npz"
    seen: dict[float, Any] = {}
    with subprocess.Popen(command) as process:
        while len(seen) <= _TIMED_SECONDS / 5:
            time.sleep(0.5)
            assert process.poll() is None, "The training stopped."
            if path.exists() and (moment := path.stat().st_mtime) not in seen:
                with np.load(path) as saved:
                    seen[moment] = json.loads(saved["arr_0"].item())["values"]["tally"]
        memory = resident_mb(process.pid, peak=True)
        process.kill()
    (start, first), *_, (end, last) = seen.items()
    rate = BATCH * (last["steps"] - first["steps"]) / (end - start)
    return start - began - BATCH * first["steps"] / rate, rate, memory


def feeding(examples: Examples, model: Any) -> float:
    """Returns the pairs/s of one epoch's shuffling and batching, drawn one step at a time."""
    from rtezoo.tasks.sampling import Sampler
    from rtezoo.training.loop.batches import Batches

    batches = Batches(examples, Sampler(examples), model.preprocessor.ids, batch_size=BATCH, seed=0)
    return len(examples) / seconds(lambda: sum(1 for _ in batches.epoch(0)))


if __name__ == "__main__":
    app.run(main)
