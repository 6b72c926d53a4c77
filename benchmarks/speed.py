"""Times every model through every door, beside Keras, PyTorch, ONNX Runtime and scikit-learn.

    python -m benchmarks.speed --data=FOLDER --vectors=glove300.bin [--only=NAME,paper/NAME]

FOLDER holds the files that `wide/workloads.py` names. A result under --work is kept, so this can be
interrupted; delete the folder to measure anew. docs/speed.md has the tables and the method.
"""

import functools
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from absl import app, flags, logging

from benchmarks.processes import Remote
from benchmarks.tables import write_section
from rtezoo.cli.startup import start_tensorflow

DATA = flags.DEFINE_string("data", None, "The folder of the data sets.", required=True)
VECTORS = flags.DEFINE_string("vectors", None, "300-d GloVe, as word2vec binary.", required=True)
WORK = flags.DEFINE_string("work", "runs/speed", "Where the results go.")
ONLY = flags.DEFINE_list("only", None, "Time just these anew, and leave the tables alone.")


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    logging.set_verbosity(logging.WARNING)
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
    from benchmarks.twins import Field
    from benchmarks.wide import chores, limits, profiling, report
    from benchmarks.wide.entries import Entry, entries
    from benchmarks.wide.races import Race
    from benchmarks.wide.workloads import SHORT, SOURCES, Workload

    folder, field, ops = Path(DATA.value), Field(), Remote("benchmarks.wide.limits:Ops")

    @functools.cache
    def workloads(task: str) -> dict[str, Workload]:
        return {kind: Workload.read(folder, task, kind) for kind in SOURCES[task]}

    def race(entry: Entry) -> dict[str, Any]:
        return Race(entry, workloads(entry.task), field).run() | {"peak": ops("peak")}

    jobs: dict[str, Callable[[], Any]] = {
        **{entry.title: functools.partial(race, entry) for entry in entries()},
        "limits": lambda: limits.measure(workloads("entailment")[SHORT].calls(150, 1)[0]),
        "profile": lambda: profiling.predicting(workloads("entailment")[SHORT].calls(500, 1)[0]),
        "training profile": lambda: profiling.training(workloads("ranking")[SHORT]),
        "chores": functools.partial(chores.measure, folder, Path(VECTORS.value)),
    }
    measured = {title: kept(title, jobs[title]) for title in ONLY.value or jobs}
    if ONLY.value is None:
        for name, table in report.sections(measured).items():
            print(table, end="\n\n")
            write_section(name, table)


def kept(title: str, measure: Callable[[], Any]) -> Any:
    path = Path(WORK.value, f"{title}.json")
    if ONLY.value or not path.exists():
        result = measure()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
    return json.loads(path.read_bytes())


if __name__ == "__main__":
    app.run(main)
