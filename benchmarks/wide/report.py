"""The measurements as the tables of docs/speed.md. In each, the worst gap comes first."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from benchmarks.tables import hardware, markdown
from benchmarks.twins import library
from benchmarks.wide.chores import QUICKEST
from benchmarks.wide.entries import entries
from benchmarks.wide.workloads import LONG, SHORT, SOURCES, UNSEEN

_OURS = ("Python", "SavedModel", "HTTP", "mixed_bfloat16")
_JOBS = ("1", "32", "many")


class Outcome(NamedTuple):
    """One job of one model."""

    pairs: int
    seconds: Mapping[str, float]
    flops: float = 0
    command: float = 0

    @property
    def peer(self) -> str:
        return min(
            (name for name in self.seconds if name not in _OURS), key=self.seconds.__getitem__
        )

    def rate(self, who: str = "Python") -> float:
        return self.pairs / self.seconds[who]

    def lead(self, who: str = "Python") -> float:
        return self.seconds[self.peer] / self.seconds[who]

    def cell(self, who: str = "Python") -> str:
        """Pairs a second, and the lead over the fastest peer, with its initial."""
        return f"{self.rate(who):,.0f} ({self.lead(who):.1f}x {self.peer[0].upper()})"

    def milliseconds(self, of: str) -> str:
        rates = [self.rate(name) for name in self.seconds if library(name) == of]
        return f"{1000 / max(rates):.2f}" if rates else "–"


Outcomes = Mapping[tuple[str, str, str], Outcome]  # By model, kind of text and job.


def sections(measured: Mapping[str, Any]) -> dict[str, str]:
    models = entries()
    outcomes = {
        (entry.title, result.pop("kind"), result.pop("job")): Outcome(**result)
        for entry in models
        for result in map(dict, measured[entry.title]["results"])
    }
    models.sort(key=lambda entry: outcomes[entry.title, SHORT, "many"].lead())
    titles = [entry.title for entry in models]
    wide = [entry for entry in models if entry.is_wide]
    peak = max(measured[title]["peak"] for title in titles)
    return {
        "machine": f"{hardware()} Its matmul peak is {peak / 1e9:.0f} GFLOP/s.",
        "predicting": _predicting(titles, outcomes, measured, peak),
        "training": _training(titles, outcomes, measured, peak),
        "texts": _texts(wide, outcomes),
        "one pair": _one_pair(titles, outcomes),
        "doors": _doors([entry.title for entry in wide], outcomes, measured),
        "chores": _chores(measured["chores"], [measured[title]["chores"] for title in titles]),
        "limits": _limits(measured["limits"], peak),
    }


def _share(outcome: Outcome, peak: float, who: str = "Python") -> str:
    return f"{outcome.flops * outcome.rate(who) / peak:.0%}" if outcome.flops > 1e5 else "–"


def _limit(outcome: Outcome, rest: float | None) -> str:
    """The lead there would be without the share `rest` of the time."""
    return "–" if rest is None else f"{outcome.lead() / (1 - rest):.1f}x"


def _gigabytes(of: Mapping[str, Any], door: str) -> str:
    return f"{of['memory'][door] / 1000:.1f}"


def _predicting(
    titles: Sequence[str], outcomes: Outcomes, measured: Mapping[str, Any], peak: float
) -> str:
    rows = []
    for title in titles:
        few, many = outcomes[title, SHORT, "32"], outcomes[title, SHORT, "many"]
        limit = _limit(many, measured["profile"].get(title))
        python = many.cell(), _share(many, peak), limit, _gigabytes(measured[title], "Python")
        rows.append(
            [f"`{title}`", few.cell(), *python, few.cell("SavedModel"), many.cell("SavedModel")]
        )
    header = [
        "Model",
        "32 pairs",
        "Many",
        "Of peak",
        "Limit",
        "GB",
        "SavedModel, 32",
        "SavedModel, many",
    ]
    return markdown(header, rows, numbers=7)


def _training(
    titles: Sequence[str], outcomes: Outcomes, measured: Mapping[str, Any], peak: float
) -> str:
    rows = []
    for title in sorted(titles, key=lambda title: outcomes[title, SHORT, "train"].lead()):
        train = outcomes[title, SHORT, "train"]
        halved = _share(train, peak, _OURS[-1]) if _OURS[-1] in train.seconds else ""
        memory = _gigabytes(measured[title], "training")
        limit = _limit(train, measured["training profile"].get(title))
        rows.append([f"`{title}`", train.cell(), _share(train, peak), halved, limit, memory])
    return markdown(["Model", "Pairs/s", "Of peak", "In bfloat16", "Limit", "GB"], rows, numbers=5)


def _texts(wide: Sequence[Any], outcomes: Outcomes) -> str:
    cases = [(entry, kind) for entry in wide for kind in (LONG, UNSEEN)]
    cases.sort(key=lambda case: outcomes[case[0].title, case[1], "many"].lead())
    rows = (
        [
            f"`{entry.title}`",
            SOURCES[entry.task][kind][0],
            *(outcomes[entry.title, kind, job].cell() for job in (*_JOBS, "train")),
        ]
        for entry, kind in cases
    )
    return markdown(["Model", "Text", "1 pair", "32 pairs", "Many", "Training"], rows, numbers=4)


def _one_pair(titles: Sequence[str], outcomes: Outcomes) -> str:
    def lead(outcome: Outcome) -> float:
        rivals = [name for name in outcome.seconds if library(name) == "PyTorch"]
        return outcome.rate("SavedModel") / outcome.rate(rivals[0])

    columns = "Python", "SavedModel", "PyTorch", "ONNX Runtime"
    titles = [title for title in titles if title != "feature_lr"]  # Neither peer has it.
    ones = sorted(((t, outcomes[t, SHORT, "1"]) for t in titles), key=lambda each: lead(each[1]))
    rows = ([f"`{t}`", *map(one.milliseconds, columns), f"{lead(one):.2f}x"] for t, one in ones)
    return markdown(["Model, ms", *columns, "SavedModel against PyTorch"], rows, numbers=5)


def _doors(titles: Sequence[str], outcomes: Outcomes, measured: Mapping[str, Any]) -> str:
    rows = []
    for title in titles:
        jobs, own = [outcomes[title, SHORT, job] for job in _JOBS], measured[title]
        many = jobs[-1]
        commands = [f"{job.command:.1f} s" for job in jobs]
        commands[-1] += f" ({many.seconds[many.peer] / many.command:.1f}x {many.peer[0].upper()})"
        rows.append(
            [f"`{title}`", "HTTP", *(job.cell("HTTP") for job in jobs), _gigabytes(own, "HTTP")]
        )
        rows.append(["", "Command", *commands, _gigabytes(own, "Command")])
    return markdown(["Model", "Door", "1 pair", "32 pairs", "Many", "GB"], rows, numbers=4)


def _chores(chores: Mapping[str, Any], each_model: Sequence[Mapping[str, float]]) -> str:
    commands = {
        "import": "`python -c 'import tensorflow'`",
        "list": "`rtezoo list`",
        "predict": "`rtezoo predict`, one pair, the packaged model",
        "export": "`rtezoo export`, the packaged model",
        "train": f"`rtezoo train` of `{QUICKEST}`: {chores['share']:.0%} in steps and dev",
    }
    calls = {
        "jsonl": f"Reading {chores['rows']:,} pairs from gzipped JSON Lines",
        "csv": "The same from CSV",
        "vectors": "Taking their words, and the first 50,000, from binary GloVe",
        "gensim": "gensim's loading of that file",
        "load": "`rtezoo.load`, the packaged model",
    }
    ranges = {
        "save": "Saving a run, with its export",
        "load": "From a run's folder to its first answer",
        "load export": "From its SavedModel to the first answer",
    }
    rows = [
        [job, f"{chores[k][0]:.1f}", f"{chores[k][1] / 1000:.1f}"] for k, job in commands.items()
    ]
    rows += ([job, f"{chores['seconds'][key]:.1f}", ""] for key, job in calls.items())
    for key, job in ranges.items():
        times = [own[key] for own in each_model]
        rows.append([f"{job}, over all models", f"{min(times):.1f} to {max(times):.1f}", ""])
    return markdown(["Job", "Seconds", "GB"], rows, numbers=2)


def _limits(limits: Mapping[str, Any], peak: float) -> str:
    def listed(values: Mapping[str, float], form: str, scale: float = 1) -> list[str]:
        return [", ".join(values), ", ".join(f"{each * scale:{form}}" for each in values.values())]

    rows = [
        ["The product's share of an LSTM's step, by units", *listed(limits["gates"], ".0%")],
        [
            "Share of peak against a 2048 × 8192 matrix, by rows",
            *listed(limits["thin"], ".0%", 1 / peak),
        ],
        ["One pair through a bare SavedModel, ms, by units", *listed(limits["bare"], ".2f", 1000)],
    ]
    return markdown(["Bare ops", "At", "Measured"], rows, numbers=2)
