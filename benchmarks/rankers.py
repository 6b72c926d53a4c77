"""Trains the rankers with several seeds, and writes the answer-selection tables of docs/results.md.

    python -m benchmarks.rankers --data=FOLDER --vectors=F --work=runs/rankers

FOLDER holds wikiqa/, trecqa/ and insuranceqa/V2/. Runs train side by side, one to a core. A result
under --work is kept while its recipe is unchanged, so this can be interrupted.
"""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from absl import app, flags

import rtezoo
from benchmarks.harness.cache import cached
from benchmarks.harness.processes import one_to_a_core
from benchmarks.harness.tables import markdown, minutes, spread, write_section
from rtezoo import formatting, registry
from rtezoo.cli.startup import start_tensorflow

DATA = flags.DEFINE_string("data", None, "The folder of the data sets.", required=True)
VECTORS = flags.DEFINE_string("vectors", None, "300-d GloVe.", required=True)
WORK = flags.DEFINE_string("work", "runs/rankers", "Where the results go.")
ONLY = flags.DEFINE_list("only", None, "Train just these columns, and leave the tables alone.")

MODELS = [
    ("gru_ranker", False),
    ("oarnn", False),
    ("iarnn_word", False),
    ("iarnn_word", True),
    ("iarnn_context", False),
    ("iarnn_context", True),
    ("iarnn_gate", False),
]


class Column(NamedTuple):
    """A data set and a recipe. `files` are patterns for train, dev and test."""

    title: str
    files: tuple[str, str, str]
    config: str
    seeds: int


class Table(NamedTuple):
    """`published` holds the paper's figure for each of `MODELS`."""

    title: str
    metric: str
    columns: dict[str, Column]
    published: str = ""
    models: Sequence[tuple[str, bool]] = MODELS


_WIKIQA = "wikiqa/*train.tsv*", "wikiqa/*dev.tsv*", "wikiqa/*test.tsv*"
_TRECQA = "trecqa/train-less*.xml*", "trecqa/dev-*.xml*", "trecqa/test-*.xml*"
_ALL = "trecqa/train[-2][a3]*", *_TRECQA[1:]
_INSURANCE = "insuranceqa/V2", "insuranceqa/V2", "insuranceqa/V2"
TABLES = [
    Table(
        "WikiQA",
        "map",
        {
            "wikiqa": Column("Default", _WIKIQA, "wikiqa", 3),
            "wikiqa-paper": Column("`paper`", _WIKIQA, "paper", 1),
        },
        ".658 .688 .710 .712 .718 .734 .726",
    ),
    Table(
        "TrecQA, clean",
        "map",
        {
            "trecqa": Column("Default, TRAIN", _TRECQA, "trecqa", 3),
            "trecqa-all": Column("Default, TRAIN-ALL", _ALL, "trecqa_all", 3),
            "trecqa-paper": Column("`paper`, TRAIN", _TRECQA, "paper/trecqa", 1),
        },
        ".649 .689 .710 .716 .723 .727 .737",
    ),
    Table(
        "InsuranceQA V2, pools of 100",
        "p_at_1",
        {"insuranceqa": Column("Default", _INSURANCE, "insuranceqa", 1)},
        models=[model for model in MODELS if not model[1]],
    ),
]


class Job(NamedTuple):
    model: str
    options: dict[str, Any]
    files: list[str]
    config: str
    vectors: str
    out: Path


def main(_: Sequence[str]) -> None:
    tables = {name: table for table in TABLES for name in table.columns}
    with one_to_a_core() as pool:
        wanted = [(name, model) for name in ONLY.value or tables for model in tables[name].models]
        work = [job for n, model in wanted for job in jobs(n, tables[n].columns[n], *model)]
        list(pool.map(measure, reversed(work)))  # The longest first, so that no core idles.
    if ONLY.value is None:
        write_section("rankers", "\n\n".join(map(report, TABLES)))


def jobs(name: str, column: Column, model: str, occam: bool) -> Iterator[Job]:
    files = [str(next(Path(DATA.value).glob(pattern))) for pattern in column.files]
    for seed in range(column.seeds):
        out = Path(WORK.value, name, f"{model}{'-occam' * occam}-{seed}")
        options = {"seed": seed, **({"occam": True} if occam else {})}
        yield Job(model, options, files, column.config, VECTORS.value, out)


def measure(job: Job) -> dict[str, Any]:
    """Trains on one core and scores test once. Only the first seed's run folder is kept."""

    def train() -> dict[str, Any]:
        began, (train, dev, test) = time.process_time(), job.files
        run = rtezoo.train(
            job.model,
            train=train,
            dev=dev,
            test=test,
            vectors=job.vectors,
            config=job.config,
            out=None if job.options["seed"] else job.out,
            overwrite=True,
            verbose=False,
            **job.options,
        )
        print(job.out, f"dev MAP {run.metrics['dev']['map']:.4f}", flush=True)
        return {**run.metrics, "seconds": time.process_time() - began}

    start_tensorflow()
    recipe = registry.find(job.model).configure(job.config, job.options)
    return cached(job.out.with_suffix(".json"), train, [*map(dataclasses.asdict, recipe)])


def report(table: Table) -> str:
    results = {
        (name, model): [*map(measure, jobs(name, column, *model))]
        for name, column in table.columns.items()
        for model in table.models
    }
    metric, published = table.metric, table.published.split()
    rows = []
    for place, model in enumerate(table.models):
        scores = ([r["test"][metric] for r in results[name, model]] for name in table.columns)
        title = f"`{model[0]}`" + " with Occam" * model[1]
        rows.append([title, *map(spread, scores), *(f"0{p}" for p in published[place : place + 1])])
    test = next(iter(results.values()))[0]["test"]
    for title, key in (("BM25", "bm25"), ("Chance", "chance")):
        figure = f"{test['baselines'][key][metric]:.3f}"
        rows.append([title, *[figure] * len(table.columns), *["–"] * bool(published)])
    slowest = (
        max(r["seconds"] for model in table.models for r in results[name, model])
        for name in table.columns
    )
    rows.append(["Slowest run, CPU time", *map(minutes, slowest), *["–"] * bool(published)])
    header = [f"Test {formatting.TITLES[metric]}", *(c.title for c in table.columns.values())]
    header += ["Published"] * bool(published)
    counts = f"{test['questions']:,} questions scored, {test['left_out']:,} left out"
    return f"### {table.title}\n\n{counts}.\n\n{markdown(header, rows, len(header) - 1)}"


if __name__ == "__main__":
    app.run(main)
