"""Plots accuracy against speed for the zoo, the packaged model and two small transformers.

    python -m benchmarks.frontier --data=FOLDER

FOLDER is that of `benchmarks.speed`. The zoo's accuracy is read from the entailment table of
docs/results.md, which also has the method.
"""

import functools
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import app, flags, logging
from matplotlib import ticker
from matplotlib.figure import Figure

import rtezoo
from benchmarks.comparisons.entries import untrained
from benchmarks.comparisons.interfaces import fitter
from benchmarks.harness.processes import Remote
from benchmarks.harness.tables import DOCS, markdown, read_table, write_section
from benchmarks.harness.timing import quickest
from benchmarks.harness.workloads import SHORT, Workload
from rtezoo import pretrained
from rtezoo.cli.startup import start_tensorflow
from rtezoo.data.examples import read_examples
from rtezoo.data.layouts import Pair

DATA = flags.DEFINE_string("data", None, "The folder of the data sets.", required=True)
WORK = flags.DEFINE_string("work", "runs/frontier", "Where the ONNX files go.")

TRANSFORMERS = ("cross-encoder/nli-deberta-v3-xsmall", "cross-encoder/nli-MiniLM2-L6-H768")
_PARALLEL_BATCHES = 1, os.cpu_count() or 1
_NAMED = ("fast_align", "match_lstm", "inner_attention", "infersent_bigru_last", "feature_lr")


class Group(NamedTuple):
    """Models that are drawn alike, and the class that runs them."""

    title: str
    kind: str
    colour: str
    marker: str


_SAVED = "benchmarks.comparisons.saved_model:SavedModel"
_LARGE = Group(
    "Transformers in ONNX Runtime int8, trained on all of SNLI",
    "benchmarks.peers.cross_encoder:CrossEncoder",
    "#b3502d",
    "s",
)
_PACKAGED = Group("Packaged, distilled", _SAVED, "#157347", "*")
_ZOO = Group("The zoo, trained on 69,000 pairs", _SAVED, "#3465a4", "o")


class Point(NamedTuple):
    """`rates` holds the pairs a second with one batch at a time, and with one on each core."""

    name: str
    group: Group
    accuracy: float
    rates: Sequence[float]


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    logging.set_verbosity(logging.WARNING)
    test = read_examples(next(Path(DATA.value).glob("nli/snli/test.jsonl*")))
    pairs, gold = list(test.pairs()), np.array(test.labels)[test.targets]
    timed, known = pairs[::5], {row["Model"]: row["Test"] for row in read_table("accuracy")}

    hosts: dict[
        tuple[str, int], Remote
    ] = {}  # A process for each library and way to use the cores.
    groups, predictors, timers = {}, {}, {}
    for name, group, source in contestants(timed):
        for count in _PARALLEL_BATCHES:
            host = hosts.get((group.kind, count))
            arguments = (*source, count) if group is _LARGE else (*source, count, True)
            predictor = hosts[group.kind, count] = Remote(group.kind, *arguments, beside=host)
            predictor.wait()
            timers[f"{name} {count}"] = functools.partial(predictor, "time", [timed])
        groups[name], predictors[name] = group, predictor
    taken = quickest(timers)

    def point(name: str, group: Group) -> Point:
        if group is _ZOO:
            accuracy = float(known[f"`{name}`"])
        else:
            labels = predictors[name]("predict", pairs)
            accuracy = 100 * np.mean(labels == gold)
        return Point(
            name, group, accuracy, [len(timed) / taken[f"{name} {n}"] for n in _PARALLEL_BATCHES]
        )

    points = [point(*each) for each in groups.items()]
    write_section("frontier", table(points))
    plot(points).savefig(DOCS / "frontier.png", dpi=110)


def contestants(timed: Sequence[Pair]) -> Iterator[tuple[str, Group, tuple[Any, ...]]]:
    """Yields each one's name, its group, and what its class makes a predictor from.

    A network's speed does not depend on its weights, so the zoo's are left untrained.
    """
    yield from ((Path(name).name, _LARGE, (name, Path(WORK.value))) for name in TRANSFORMERS)
    with tempfile.TemporaryDirectory() as scratch:
        yield (
            pretrained.WORDS,
            _PACKAGED,
            (rtezoo.load(pretrained.FOLDER / pretrained.WORDS).export(scratch),),
        )
        for name in rtezoo.list_models("entailment"):
            if name == "cross_encoder":  # Its size is that of the first peer.
                continue
            if name == "feature_lr":
                model = fitter(Workload.read(Path(DATA.value), "entailment", SHORT).rows)()
            else:
                model, _ = untrained(name, [text for pair in timed for text in pair])
            yield name, _ZOO, (rtezoo.Run(model).export(scratch),)


def table(points: Sequence[Point]) -> str:
    fastest = max(max(point.rates) for point in points if point.group is _LARGE)
    rows = (
        [
            f"`{point.name}`",
            f"{point.accuracy:.1f}",
            *(f"{rate:,.0f}" for rate in point.rates),
            f"{max(point.rates) / fastest:.1f}x",
        ]
        for point in points
        if point.group is not _ZOO
    )
    header = ["Model", "SNLI test", "Pairs/s", "A batch a core", "Against the faster transformer"]
    return markdown(header, rows, numbers=4)


def plot(points: Sequence[Point]) -> Figure:
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    axes = figure.subplots()
    for group in (_LARGE, _PACKAGED, _ZOO):
        places = {p.name: (max(p.rates), p.accuracy) for p in points if p.group is group}
        size, colour = 15 if group is _PACKAGED else 6, group.colour
        x, y = zip(*places.values(), strict=True)
        axes.plot(x, y, group.marker, color=colour, markersize=size, label=group.title)
        for name, place in places.items():
            if group is not _ZOO or name in _NAMED:
                axes.annotate(name, place, (8, 3), textcoords="offset points", color=colour)
    axes.set(xscale="log", ylabel="SNLI test accuracy, %")
    axes.set_xlabel(f"Pairs a second from raw text, on {os.cpu_count()} CPU cores")
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(x=0.15, y=0.08)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower left", framealpha=1)
    return figure


if __name__ == "__main__":
    app.run(main)
