"""`compare`: several runs on the same data, with what is needed to choose between them."""

import dataclasses
import json
import os
import statistics
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from rtezoo.analysis import pages, report
from rtezoo.data.tables import Source, separate
from rtezoo.errors import ConfigError
from rtezoo.formats.files import check_output
from rtezoo.runtime.folder import EXPORT
from rtezoo.runtime.run import Run, as_run
from rtezoo.tasks.evaluation import Evaluation, Outputs

_RESAMPLES, _CELLS_AT_ONCE = 4999, 2**22
_SECONDS_TO_TIME, _WARM_UP_PAIRS = 0.3, 256


def compare(
    runs: Sequence[Run | str | os.PathLike[str]],
    data: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    questions: str | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Scores runs of one task on `data`. Runs that differ only in their seed count as one model.

    Args:
        runs: Runs, or their folders.
        data: Labelled pairs that none of them was trained or tuned on.
        out: An HTML report to write.
        overwrite: Replace a file at `out`.
        questions, **reading: As in `Run.evaluate`.

    Returns:
        `metric`, `units` (how many pairs or questions), `baseline`, and `models`, best first. Each
        has `name`, `runs`, `score`, `spread` over seeds, `interval` (95%), `p_value` against the
        best, `parameters`, `bytes` and `pairs_per_second`, and from its first run `scores`,
        `history` and `mistakes`.
    """
    if isinstance(runs, str | os.PathLike | Run) or not runs:
        raise ConfigError(f"Expected a list of runs to compare, but got {runs!r}.")
    path = None if out is None else check_output(out, overwrite, separate(data))
    if path:
        pages.check_name(path, (".html", ".htm"))
    given = map(as_run, runs)
    opened = list({run.path.resolve() if run.path else run: run for run in given}.values())
    if len({run.task.name for run in opened}) > 1:
        raise ConfigError("Runs of different tasks cannot be compared. Give those of one.")
    examples = opened[0].read(data, **reading)
    groups: dict[str, list[Run]] = {}
    evaluations: dict[Any, Evaluation] = {}
    for run in opened:
        groups.setdefault(_recipe(run), []).append(run)
        run.check_lengths(examples)
        if run.labels not in evaluations:
            evaluations[run.labels] = run.evaluation(examples, questions=questions)

    measured = [_measure(group, evaluations[group[0].labels]) for group in groups.values()]
    measured.sort(key=lambda each: -each[0]["score"])
    best = measured[0][1]
    models = [{**model, **uncertainty(scores, best)} for model, scores in measured]
    models[0]["p_value"] = None
    names = [model["name"] for model in models]
    for number, model in enumerate(models, 1):
        if names.count(model["name"]) > 1:
            model["name"] += f" #{number}"
    name, baseline = evaluations[opened[0].labels].baseline()
    comparison = {
        "data": examples.source,
        "task": opened[0].task.name,
        "metric": opened[0].task.metric,
        "units": len(best),
        "models": models,
        "baseline": {"name": name, "score": float(baseline.mean()), **uncertainty(baseline, best)},
    }
    if path:
        report.write(comparison, path)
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


def _timed(run: Run, pairs: Sequence[tuple[str, str]]) -> tuple[Outputs, float]:
    """Returns a run's outputs, and the pairs that it does in a second."""
    times: list[float] = []
    run.outputs(pairs[:_WARM_UP_PAIRS])
    while sum(times) < _SECONDS_TO_TIME:
        began = time.perf_counter()
        outputs = run.outputs(pairs)
        times.append(time.perf_counter() - began)
    return outputs, len(pairs) / statistics.median(times)


def _measure(group: Sequence[Run], evaluation: Evaluation) -> tuple[dict[str, Any], np.ndarray]:
    """Returns a model's figures, and each example's mean score over the seeds."""
    first, pairs = group[0], list(evaluation.pairs())
    outputs, speeds = zip(*(_timed(run, pairs) for run in group), strict=True)
    per_example = np.array([*map(evaluation.per_example_scores, outputs)])
    scores = per_example.mean(axis=1).tolist()
    export = (first.path / EXPORT).rglob("*") if first.path else ()
    figures = {
        "name": _title(first) if len(group) == 1 else first.name,
        "model": first.name,
        "runs": [run.path and str(run.path) for run in group],
        "score": statistics.mean(scores),
        "spread": statistics.stdev(scores) if len(scores) > 1 else None,
        "parameters": first.model.count_own_params(),
        "bytes": sum(file.stat().st_size for file in export if file.is_file()) or None,
        "pairs_per_second": statistics.median(speeds),
        "scores": evaluation.scores(outputs[0]),
        "history": first.metrics.get("history", []),
        "mistakes": [mistake._asdict() for mistake in evaluation.mistakes(outputs[0])],
    }
    return figures, per_example.mean(axis=0)


def _title(run: Run) -> str:
    if "checkpoint" in run.record:
        return run.record["checkpoint"]["name"]
    return run.path.resolve().name if run.path else run.name


def _recipe(run: Run) -> str:
    """Describes how a run was made, but for its seed and for what the seed held out."""
    if "training" not in run.record:
        return str(id(run))
    data: Mapping[str, Any] = run.record["data"]
    given = [data[name]["sha256"] for name in ("train", "dev") if not data[name].get("held_out")]
    training = {
        **run.record["training"],
        "seed": None,
        "checkpoint_seconds": None,
        "memory_gb": None,
    }
    start = {**run.record.get("vectors", {}), "sha256": None}, run.record.get("init")
    options = run.record.get("options") or dataclasses.asdict(run.model.options)
    return json.dumps([run.name, run.labels, options, training, given, start], sort_keys=True)
