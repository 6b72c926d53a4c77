"""The flags that give `predict` and `explain` their pairs."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from rtezoo.cli import common
from rtezoo.errors import ConfigError

if TYPE_CHECKING:
    from rtezoo.data.tables import Row

_INPUTS = {
    "data": "A file of pairs; labels are not needed.",
    "premise": "The first sentence of a single pair.",
    "hypothesis": "Its second sentence.",
    "question": "A question for a ranker.",
    "answer": "One answer to score.",
    "candidates": "Answers to rank: a .txt file with one a line, or a table of answers.",
}
_WAYS = {
    "entailment": [{"data"}, {"premise", "hypothesis"}],
    "ranking": [{"data"}, {"question", "candidates"}, {"question", "answer"}],
}
_ADVICE = {
    "entailment": "either --data=FILE, or both --premise and --hypothesis",
    "ranking": "either --data=FILE, or --question with --candidates=FILE or --answer",
}


def define(values: flags.FlagValues) -> None:
    for name, meaning in _INPUTS.items():
        flags.DEFINE_string(name, None, meaning, values)
    common.define_json(values)
    common.define_table(values)


def check(values: flags.FlagValues) -> None:
    """Refuses what no model could take, before any is loaded."""
    if not any(_given(values) in ways for ways in _WAYS.values()):
        raise ConfigError("Give {entailment}. For a ranker, give {ranking}.".format(**_ADVICE))
    source, out = _source(values), Path(values.out or "").expanduser()
    if values.out and out.exists() and source.exists() and out.samefile(source):
        raise ConfigError(f"--out would replace the input, {source}. Name another file.")


def rows(values: flags.FlagValues, task: str) -> Iterator["Row"]:
    from rtezoo.data.candidates import read_candidates
    from rtezoo.data.question_tables import in_folder
    from rtezoo.data.tables import read_rows
    from rtezoo.tasks import TASKS

    if _given(values) not in _WAYS[task]:
        raise ConfigError(f"{values.model} was trained for {task}. Give {_ADVICE[task]}.")
    layout = TASKS[task].LAYOUT
    if values.candidates is not None:
        return read_candidates(values.question, _source(values), **common.table(values))
    if values.data is None:
        pair = tuple(values[role].value for role in layout.texts)
        return read_rows([pair], labelled=False, layout=layout)
    source = common.test_file(_source(values), task)
    table = in_folder(source, "test") if task == "ranking" else source
    return read_rows(table, labelled=False, layout=layout, **common.table(values))


def _given(values: flags.FlagValues) -> set[str]:
    return {name for name in _INPUTS if values[name].value is not None}


def _source(values: flags.FlagValues) -> Path:
    return Path(values.data or values.candidates or "").expanduser()
