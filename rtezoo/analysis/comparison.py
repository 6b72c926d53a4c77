"""`compare`: several runs on the same data, with what is needed to choose between them."""

import dataclasses
import json
import os
import statistics
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from rtezoo.analysis import pages, report
from rtezoo.data.tables import Source
from rtezoo.errors import ConfigError
from rtezoo.runtime.folder import EXPORT
from rtezoo.runtime.run import Run, as_run
from rtezoo.tasks import TASKS
from rtezoo.tasks.verdicts import Verdict

_RESAMPLES, _CELLS_AT_ONCE = 4999, 2**22
_SECONDS_TO_TIME, _WARM_UP_PAIRS = 0.3, 256


def compare(
    runs: Sequence[Run | str | os.PathLike[str]],
    data: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    questions: str = "answerable",
    **reading: Any,
) -> dict[str, Any]:
    """Scores runs of one task on `data`. Runs that differ only in their seed count as one model.

    Args:
        runs: Runs, or their folders.
        data: Labelled pairs that none of them was trained or tuned on.
        out: An HTML report to write.
        questions, **reading: As in `Run.evaluate`.

    Returns:
        `metric`, `units` (how many pairs or questions), `baseline`, and `models`, best first. Each
        has `name`, `runs`, `score`, `spread` over seeds, `interval` (95%), `p_value` against the
        best, `parameters`, `bytes` and `pairs_per_second`, and from its first run `scores`,
        `history` and `mistakes`.
    """
    if isinstance(runs, str | os.PathLike | Run) or not runs:
        raise ConfigError(f"Expected a list of runs to compare, but got {runs!r}.")
    if out is not None:
        pages.check_name(Path(out), (".html", ".htm"))
    given = map(as_run, runs)
    opened = list({run.path.resolve() if run.path else run: run for run in given}.values())
    if len({run.model.task for run in opened}) > 1:
        raise ConfigError("Rankers and entailment models cannot be compared. Give one kind.")
    task = TASKS[opened[0].model.task]
    examples = task.read(data, "test", **reading)
    groups: dict[str, list[Run]] = {}
    for run in opened:
        run.check_lengths(examples.long_texts.items())
        groups.setdefault(_recipe(run), []).append(run)

    measured = [_measure(group, examples, questions) for group in groups.values()]
    measured.sort(key=lambda each: -each[0]["score"])
    best = measured[0][1]
    models = [{**model, **uncertainty(verdict.units, best.units)} for model, verdict in measured]
    models[0]["p_value"] = None
    names = [model["name"] for model in models]
    for number, model in enumerate(models, 1):
        if names.count(model["name"]) > 1:
            model["name"] += f" #{number}"
    baseline = {"name": best.baseline_name, "score": float(best.baseline.mean())}
    comparison = {
        "data": examples.source,
        "metric": task.METRIC,
        "units": len(best.units),
        "models": models,
        "baseline": baseline | uncertainty(best.baseline, best.units),
    }
    if out is not None:
        report.write(comparison, Path(out).expanduser())
    return comparison


def uncertainty(units: np.ndarray, best: np.ndarray) -> dict[str, Any]:
    """Returns the mean's bootstrap interval, and a paired, two-sided permutation test's p-value."""
    shared = {"n_resamples": _RESAMPLES, "batch": _CELLS_AT_ONCE // len(units) + 1, "rng": 0}
    interval, p_value = (units[0], units[0]), 1.0
    if np.ptp(units):
        interval = stats.bootstrap(
            [units], np.mean, method="percentile", **shared
        ).confidence_interval
    if len(differences := (units - best)[units != best]) > 1:
        test = stats.permutation_test([differences], np.mean, permutation_type="samples", **shared)
        p_value = test.pvalue
    return {"interval": [*map(float, interval)], "p_value": float(p_value)}


class _Timed:
    """A run's `decide` for one list of pairs, which is computed and timed at its first call."""

    def __init__(self, run: Run) -> None:
        self.run, self.pairs_per_second = run, 0.0
        self.outputs: list[np.ndarray] = []

    def __call__(self, pairs: Iterable[tuple[str, str]]) -> list[np.ndarray]:
        if not self.outputs:
            pairs = list(pairs)
            times: list[float] = []
            self.run.decide(pairs[:_WARM_UP_PAIRS])
            while sum(times) < _SECONDS_TO_TIME:
                began = time.perf_counter()
                self.outputs = self.run.decide(pairs)
                times.append(time.perf_counter() - began)
            self.pairs_per_second = len(pairs) / statistics.median(times)
        return self.outputs


def _measure(group: Sequence[Run], examples: Any, questions: str) -> tuple[dict[str, Any], Verdict]:
    """Returns a model's figures, and its verdict with each unit's mean over the seeds."""
    first, task = group[0], TASKS[group[0].model.task]
    examples = task.for_scoring(examples, first.labels)
    timed = [*map(_Timed, group)]
    verdicts = [task.judge(decide, examples, questions) for decide in timed]
    scores = [float(verdict.units.mean()) for verdict in verdicts]
    export = (first.path / EXPORT).rglob("*") if first.path else ()
    figures = {
        "name": first.path.resolve().name if first.path and len(group) == 1 else first.model.name,
        "model": first.model.name,
        "runs": [run.path and str(run.path) for run in group],
        "score": statistics.mean(scores),
        "spread": statistics.stdev(scores) if len(scores) > 1 else None,
        "parameters": first.model.count_own_params(),
        "bytes": sum(file.stat().st_size for file in export if file.is_file()) or None,
        "pairs_per_second": statistics.median(decide.pairs_per_second for decide in timed),
        "scores": task.score(timed[0], examples, questions=questions),
        "history": first.metrics.get("history", []),
        "mistakes": [mistake._asdict() for mistake in verdicts[0].mistakes],
    }
    return figures, verdicts[0]._replace(units=np.mean([v.units for v in verdicts], axis=0))


def _recipe(run: Run) -> str:
    """Describes how a run was made, but for its seed and for what the seed held out."""
    if "training" not in run.record:
        return str(id(run))
    data: Mapping[str, Any] = run.record["data"]
    given = [data[name]["sha256"] for name in ("train", "dev") if not data[name].get("held_out")]
    training = {**run.record["training"], "seed": None, "checkpoint_seconds": None}
    start = {**run.record.get("vectors", {}), "sha256": None}, run.record.get("init")
    options = run.record.get("options") or dataclasses.asdict(run.model.options)
    return json.dumps([run.model.name, run.labels, options, training, given, start], sort_keys=True)
