"""The flags that give `predict` and `explain` their pairs."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from absl import flags

from rtezoo import tasks
from rtezoo.cli import common
from rtezoo.data.layouts import CANDIDATES
from rtezoo.data.ranking.candidates import read_candidates
from rtezoo.data.tables import Row, prefixes, read_rows
from rtezoo.errors import ConfigError
from rtezoo.runtime.run import Run
from rtezoo.tasks.base import Task

_TYPED = {name: text for task in tasks.every() for name, text in task.display.inputs.items()}


def define(values: flags.FlagValues) -> None:
    meaning = "Files of pairs, joined by commas; labels are not needed."
    flags.DEFINE_multi_string("data", None, meaning, values)
    for name, meaning in _TYPED.items():
        flags.DEFINE_string(name, None, meaning, values)
    common.define_json(values)
    common.define_table(values)


def check(values: flags.FlagValues) -> None:
    """Refuses what no model could take, before any is loaded."""
    if not any(_fits(values, task) for task in tasks.every()):
        raise ConfigError(" ".join(f"For {t.name}, give {_advice(t)}." for t in tasks.every()))


def rows(values: flags.FlagValues, run: Run) -> Iterator[Row]:
    task, table = run.task, common.table(values)
    if not _fits(values, task):
        raise ConfigError(f"{values.model[-1]} was trained for {task.name}. Give {_advice(task)}.")
    if values.candidates is not None:
        table["columns"] = run.columns(table["columns"], CANDIDATES.roles)
        return read_candidates(values.question, sources(values)[0], **table)
    if values.data is None:
        pair = tuple(values[role].value for role in task.layout.texts)
        return read_rows([pair], labelled=False, layout=task.layout)
    table["columns"] = run.columns(table["columns"])
    paths = common.test_files(values.data, task.name)
    return itertools.chain.from_iterable(
        task.rows(path, prefix=prefix, keep_blank=True, **table)
        for path, prefix in zip(paths, prefixes(paths), strict=True)
    )


def sources(values: flags.FlagValues) -> list[Path]:
    if values.candidates is not None:
        return [Path(values.candidates).expanduser()]
    return common.files(values.data) or []


def _fits(values: flags.FlagValues, task: Task) -> bool:
    given = {name for name in ("data", *_TYPED) if values[name].value is not None}
    return given in ({"data"}, *map(set, task.display.forms))


def _advice(task: Task) -> str:
    forms = (f"--{first} and --{second}" for first, second in task.display.forms)
    return ", or ".join(["--data=FILE", *forms])
