"""Times one model a family through every interface, beside its peers in other libraries.

    python -m benchmarks.speed --data=FOLDER --vectors=glove300.bin [--only=NAME,paper/NAME]

FOLDER holds the files that `harness/workloads.py` names. A result under --work is kept, so this can
be interrupted; delete the folder to measure anew. docs/speed.md has the tables and the method.
"""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import app, flags, logging

from benchmarks.comparisons import commands, report
from benchmarks.comparisons.entries import Entry, entries
from benchmarks.harness.cache import cached
from benchmarks.harness.tables import write_section
from benchmarks.harness.workloads import SOURCES, Workload
from rtezoo.cli.startup import start_tensorflow

ENTRIES = {entry.title: entry for entry in entries()}
DATA = flags.DEFINE_string("data", None, "The folder of the data sets.", required=True)
VECTORS = flags.DEFINE_string("vectors", None, "300-d GloVe, as word2vec binary. Not for --only.")
WORK = flags.DEFINE_string("work", "runs/speed", "Where the results go.")
ONLY = flags.DEFINE_list("only", None, "Just time these and print their rates.")
SHARE = flags.DEFINE_float("share", 1, "With --only, do this share of each job.", 0.01, 1)
flags.mark_flags_as_mutual_exclusive([VECTORS, ONLY], required=True)
flags.register_validator(
    ONLY, lambda titles: set(titles or ()) <= set(ENTRIES), f"Choose from {', '.join(ENTRIES)}."
)


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    logging.set_verbosity(logging.WARNING)
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
    from benchmarks.comparisons.with_peers import Comparison
    from benchmarks.peers.hosts import Hosts

    folder, peers = Path(DATA.value), Hosts()

    @functools.cache
    def workloads(task: str) -> dict[str, Workload]:
        return {kind: Workload.read(folder, task, kind) for kind in SOURCES[task]}

    def compare(entry: Entry) -> dict[str, Any]:
        return Comparison(entry, workloads(entry.task), peers).run()

    if VECTORS.value is None:
        for entry in map(ENTRIES.__getitem__, ONLY.value or ()):
            compare(entry._replace(share=entry.share * SHARE.value))
        return
    measured = {
        title: cached(Path(WORK.value, f"{title}.json"), functools.partial(compare, entry), entry)
        for title, entry in ENTRIES.items()
    }
    tables = report.sections(measured) | {"commands": commands.table(folder, Path(VECTORS.value))}
    for name, table in tables.items():
        write_section(name, table)


if __name__ == "__main__":
    app.run(main)
