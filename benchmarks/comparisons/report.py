"""The measurements as the tables of docs/speed.md. In each, the worst lead comes first."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from benchmarks.comparisons.entries import Entry, entries
from benchmarks.harness.tables import hardware, markdown
from benchmarks.harness.workloads import LONG, SHORT, SOURCES, UNSEEN
from benchmarks.peers.case import library

_OURS = "Python", "SavedModel", "HTTP"
_JOBS = {"1": "1 pair", "32": "32 pairs", "many": "Many"}


class Outcome(NamedTuple):
    """One job of one model."""

    pairs: int
    seconds: Mapping[str, float]

    @property
    def peer(self) -> str:
        return min((n for n in self.seconds if n not in _OURS), key=self.seconds.__getitem__)

    def rate(self, who: str = "Python") -> float:
        return self.pairs / self.seconds[who]

    def lead(self, taken: float) -> str:
        """How many times as fast as the fastest peer that is, with the peer's initial."""
        return f"({self.seconds[self.peer] / taken:.1f}x {self.peer[0].upper()})"

    def milliseconds(self, of: str) -> float | None:
        times = [taken for name, taken in self.seconds.items() if library(name) == of]
        return 1000 * min(times) / self.pairs if times else None


class Model:
    """All that was measured of one entry."""

    def __init__(self, entry: Entry, measured: Mapping[str, Any]) -> None:
        self.entry, self.title = entry, f"`{entry.title}`"
        self.memory, self.flops, self.commands = (
            measured[key] for key in ("memory", "flops", "commands")
        )
        self.outcomes = {
            (each["job"], each["kind"]): Outcome(each["pairs"], each["seconds"])
            for each in measured["results"]
        }

    def lead(self, job: str, kind: str = SHORT) -> float:
        outcome = self.outcomes[job, kind]
        return outcome.rate() / outcome.rate(outcome.peer)

    def cell(self, job: str, kind: str = SHORT, who: str = "Python") -> str:
        if not (outcome := self.outcomes.get((job, kind))):
            return "–"
        return f"{outcome.rate(who):,.0f} {outcome.lead(outcome.seconds[who])}"

    def of_peak(self, job: str, peak: float) -> str:
        rate = self.outcomes[job, SHORT].rate()
        return f"{self.flops[job] * rate / peak:.0%}" if self.flops else "–"

    def gigabytes(self, of: str) -> str:
        return f"{self.memory[of] / 1000:.1f}"


def sections(measured: Mapping[str, Any]) -> dict[str, str]:
    """Takes each entry's `Comparison.run()`, by its title."""
    models = [Model(entry, measured[entry.title]) for entry in entries()]
    models.sort(key=lambda model: model.lead("many"))
    wide = [model for model in models if model.entry.is_wide]
    peak = max(model.flops.get("peak", 0) for model in models)
    return {
        "machine": f"{hardware()} Its matmul peak is {peak / 1e9:.0f} GFLOP/s.",
        "training": _training(models, peak),
        "predicting": _predicting(models, peak),
        "texts": _texts(wide),
        "one pair": _one_pair(models),
        "interfaces": _interfaces(wide),
    }


def _training(models: Sequence[Model], peak: float) -> str:
    rows = (
        [
            model.title,
            model.cell("train"),
            model.of_peak("train", peak),
            model.gigabytes("training"),
        ]
        for model in sorted(models, key=lambda model: model.lead("train"))
    )
    return markdown(["Model", "Pairs/s", "Of peak", "GB"], rows, numbers=3)


def _predicting(models: Sequence[Model], peak: float) -> str:
    rows = (
        [
            model.title,
            *map(model.cell, ("32", "many")),
            model.of_peak("many", peak),
            model.gigabytes("Python"),
            *(model.cell(job, who="SavedModel") for job in ("32", "many")),
        ]
        for model in models
    )
    header = ["Model", "32 pairs", "Many", "Of peak", "GB", "SavedModel, 32", "SavedModel, many"]
    return markdown(header, rows, numbers=6)


def _texts(models: Sequence[Model]) -> str:
    cases = [(model, kind) for model in models for kind in (LONG, UNSEEN)]
    cases.sort(key=lambda case: case[0].lead("many", case[1]))
    rows = (
        [
            model.title,
            SOURCES[model.entry.task][kind][0],
            *(model.cell(job, kind) for job in (*_JOBS, "train")),
        ]
        for model, kind in cases
    )
    return markdown(["Model", "Text", *_JOBS.values(), "Training"], rows, numbers=4)


def _one_pair(models: Sequence[Model]) -> str:
    columns, rows = ("Python", "SavedModel", "PyTorch", "ONNX Runtime"), []
    for model in models:
        if one := model.outcomes.get(("1", SHORT)):
            _, export, torch, _ = times = [*map(one.milliseconds, columns)]
            if export and torch:
                cells = [f"{each:.2f}" if each else "–" for each in times]
                rows.append((torch / export, [model.title, *cells, f"{torch / export:.2f}x"]))
    header = ["Model, ms", *columns, "SavedModel against PyTorch"]
    return markdown(header, (row for _, row in sorted(rows)), numbers=5)


def _interfaces(models: Sequence[Model]) -> str:
    rows = []
    for model in models:
        commands = [f"{taken:.1f} s" for taken in model.commands]
        commands[-1] += f" {model.outcomes['many', SHORT].lead(model.commands[-1])}"
        served = (model.cell(job, who="HTTP") for job in _JOBS)
        rows.append([model.title, "HTTP", *served, model.gigabytes("HTTP")])
        rows.append(["", "Command", *commands, model.gigabytes("Command")])
    return markdown(["Model", "Interface", *_JOBS.values(), "GB"], rows, numbers=4)
