"""Times this checkout against another, in turns: training and prediction, one model a family.

    python -m benchmarks.checkouts --other=CHECKOUT --data=FOLDER [--models=NAME,NAME]

FOLDER is that of `benchmarks.speed`. Each checkout has one process throughout, in this environment.
docs/speed.md has the method.
"""

import functools
import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

from benchmarks.harness.processes import Remote
from benchmarks.harness.tables import ROOT, hardware, markdown
from benchmarks.harness.timing import in_rounds, seconds

# Nothing above may import rtezoo: each worker imports this module before its own checkout.

PAIRS = {  # In an epoch, which on two cores takes about a second. Prediction gets twice as many.
    "fast_align": 384,
    "feature_lr": 5000,
    "inner_attention": 768,
    "attention_lstm": 896,
    "match_lstm": 640,
    "infersent_bilstm_max": 384,
    "infersent_hconvnet": 1024,
    "iarnn_gate": 1232,
    "fast_align_ranker": 528,
}
_OTHER_PAIRS, _FEWEST_PAIRS, _DEV_UNITS, _SINGLE_CALLS = 768, 66, 6, 40

OTHER = flags.DEFINE_string("other", None, "The root of another checkout.", required=True)
DATA = flags.DEFINE_string("data", None, "The folder of the data sets.", required=True)
MODELS = flags.DEFINE_list("models", list(PAIRS), "Any of `rtezoo list`.")
ROUNDS = flags.DEFINE_integer("rounds", 6, "Turns of each checkout at each job.", lower_bound=2)
SHARE = flags.DEFINE_float("share", 1, "Times the usual number of pairs in a turn.", lower_bound=0)
flags.register_validator(
    OTHER, lambda path: Path(path or "", "rtezoo/__init__.py").exists(), "It holds no rtezoo/."
)

Rates = Mapping[str, Sequence[float]]
"""Pairs a second in each round, for "this" and "other"."""


def main(_: Sequence[str]) -> None:
    from benchmarks.harness.workloads import SHORT, Workload
    from rtezoo import registry

    tasks = {model: registry.find(model).task for model in MODELS.value}
    kind = "benchmarks.comparisons.checkout:Checkout"
    with Remote(kind, ROOT) as this, Remote(kind, Path(OTHER.value).resolve()) as other:
        workloads = {
            task: Workload.read(Path(DATA.value), task, SHORT) for task in {*tasks.values()}
        }
        header = ["Model", "Job", "Other, pairs/s", "This, pairs/s", "Ratio", "Quartiles"]
        print(hardware(), markdown(header, [], numbers=4), sep="\n\n", flush=True)
        for model, task in tasks.items():
            for job, rates in compare(model, workloads[task], {"other": other, "this": this}):
                print(f"| `{model}` | {job} | {' | '.join(summary(rates))} |", flush=True)


def compare(model: str, work: Any, sides: Mapping[str, Remote]) -> Iterator[tuple[str, Rates]]:
    def together(method: str, *arguments: Any) -> dict[str, Any]:
        """For what is not timed."""
        calls = {name: side.start(method, *arguments) for name, side in sides.items()}
        return {name: call.result() for name, call in calls.items()}

    def rates(count: int, method: str, *arguments: Any) -> Rates:
        timers = {name: functools.partial(side, method, *arguments) for name, side in sides.items()}
        times = in_rounds(timers, ROUNDS.value)
        return {name: [count / taken for taken in each] for name, each in times.items()}

    count = max(_FEWEST_PAIRS, round(SHARE.value * PAIRS.get(model, _OTHER_PAIRS)))
    dev = work.training(_DEV_UNITS)
    if model == "feature_lr":
        rows = work.rows[:count]
        together("fit", model, arguments := {"train": rows, "dev": dev, "c": 0.3})
        yield "train", rates(len(rows), "time_fitting", model, arguments)
    else:
        epochs, rows = 1 + ROUNDS.value, work.training(count // work.unit)
        schedule = {"epochs": epochs, "patience": epochs, "min_steps": 0}
        together("start_training", model, {"train": rows, "dev": dev, **schedule})
        turns = {name: functools.partial(side, "next_epoch") for name, side in sides.items()}
        in_rounds(
            {name: functools.partial(seconds, turn) for name, turn in turns.items()}, epochs - 1
        )
        yield "train", together("finish_training")
    for job, calls in (
        ("predict many", work.calls(2 * count, 1)),
        ("predict one", work.calls(1, _SINGLE_CALLS)),
    ):
        together("time_predicting", calls)  # Traces, and fills caches.
        yield job, rates(sum(map(len, calls)), "time_predicting", calls)


def summary(rates: Rates) -> list[str]:
    """Returns both medians, and the median and quartiles of each round's this / other."""
    low, ratio, high = np.percentile(np.divide(rates["this"], rates["other"]), [25, 50, 75])
    medians = (f"{statistics.median(rates[name]):,.0f}" for name in ("other", "this"))
    return [*medians, f"{ratio:.3f}", f"{low:.3f} to {high:.3f}"]


if __name__ == "__main__":
    app.run(main)
