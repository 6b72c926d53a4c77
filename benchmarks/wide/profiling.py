"""Splits a job's time into the arithmetic that it cannot do without, and all the rest."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.tsl.profiler.protobuf import xplane_pb2

import rtezoo
from benchmarks.processes import Remote
from benchmarks.timing import seconds
from benchmarks.wide import doors
from benchmarks.wide.entries import Entry, entries
from benchmarks.wide.workloads import Workload
from rtezoo.data.layouts import Pair

_EVERY_OP, _STEPS = 3, 20


def predicting(pairs: Sequence[Pair]) -> dict[str, float]:
    """Returns, for each neural classifier, the share of its time outside products and loops."""
    chosen = [e for e in entries() if e.task == "entailment" and e.name != "feature_lr"]
    return _each("predicting", chosen, pairs)


def training(work: Workload) -> dict[str, float]:
    """Returns that share of each ranker's training steps."""
    return _each("training", [e for e in entries() if e.task == "ranking"], work)


def _each(job: str, chosen: Sequence[Entry], given: Any) -> dict[str, float]:
    profiler = Remote(f"{__name__}:Profiler")
    found = {entry.title: profiler(job, entry, given) for entry in chosen}
    profiler.close()
    return found


class Profiler:
    """Runs one op at a time, so that their times add up to the whole."""

    def __init__(self) -> None:
        tf.get_logger().setLevel("ERROR")  # It takes many models' graphs for one that is retraced.
        tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.config.threading.set_intra_op_parallelism_threads(1)

    def predicting(self, entry: Entry, pairs: Sequence[Pair]) -> float:
        pairs = pairs[: round(entry.share * len(pairs))]
        model, _ = entry.untrained([text for pair in pairs for text in pair])
        graph = tf.function(
            lambda *texts: model(dict(zip(model.fields, texts, strict=True))), autograph=False
        )
        columns = [*map(tf.constant, zip(*pairs, strict=True))]
        graph(*columns)
        return _rest(lambda: graph(*columns))

    def training(self, entry: Entry, work: Workload) -> float:
        rows, python = work.training(_STEPS * entry.batch_size), doors.Python()
        python.run = rtezoo.Run(entry.untrained([text for row in rows for text in row[:2]])[0])
        python.prepare_training(rows, entry.batch_size, "float32")
        return _rest(python.trainings["float32"])


def _rest(job: Callable[[], Any]) -> float:
    options = tf.profiler.experimental.ProfilerOptions(host_tracer_level=_EVERY_OP)
    with tempfile.TemporaryDirectory() as folder:
        with tf.profiler.experimental.Profile(folder, options):
            whole = seconds(job)
        trace = xplane_pb2.XSpace.FromString(next(Path(folder).rglob("*.xplane.pb")).read_bytes())
    # An op's event is called NAME:TYPE. Those inside a loop leave none.
    spans = (
        (plane.event_metadata[event.metadata_id].name, event.duration_ps / 1e12)
        for plane in trace.planes
        for line in plane.lines
        for event in line.events
    )
    ops = ((name, taken) for name, taken in spans if name.count(":") == 1 and " " not in name)
    return sum(t for name, t in ops if "MatMul" not in name and "Call" not in name) / whole
