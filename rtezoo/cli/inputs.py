"""The flags that give `predict` and `explain` their pairs."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from rtezoo.cli import common
from rtezoo.errors import ConfigError
from rtezoo.formats.files import check_not_input

if TYPE_CHECKING:
    from rtezoo.data.tables import Row

_INPUTS = {
    "data": "Files of pairs, joined by commas; labels are not needed.",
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
        kind = flags.DEFINE_multi_string if name == "data" else flags.DEFINE_string
        kind(name, None, meaning, values)
    common.define_json(values)
    common.define_table(values)


def check(values: flags.FlagValues) -> None:
    """Refuses what no model could take, before any is loaded."""
    if not any(_given(values) in ways for ways in _WAYS.values()):
        raise ConfigError("Give {entailment}. For a ranker, give {ranking}.".format(**_ADVICE))
    if values.out:
        check_not_input(Path(values.out).expanduser(), sources(values))


def rows(values: flags.FlagValues, task: str) -> Iterator["Row"]:
    from rtezoo.data.candidates import read_candidates
    from rtezoo.data.question_tables import in_folder
    from rtezoo.data.tables import prefixes, read_rows
    from rtezoo.tasks import TASKS

    if _given(values) not in _WAYS[task]:
        raise ConfigError(f"{values.model[-1]} was trained for {task}. Give {_ADVICE[task]}.")
    layout = TASKS[task].LAYOUT
    if values.candidates is not None:
        return read_candidates(values.question, sources(values)[0], **common.table(values))
    if values.data is None:
        pair = tuple(values[role].value for role in layout.texts)
        return read_rows([pair], labelled=False, layout=layout)
    tables = common.test_files(values.data, task)
    tables = [in_folder(each, "test") if task == "ranking" else each for each in tables]
    return itertools.chain.from_iterable(
        read_rows(each, labelled=False, layout=layout, prefix=prefix, **common.table(values))
        for each, prefix in zip(tables, prefixes(tables), strict=True)
    )


def sources(values: flags.FlagValues) -> list[Path]:
    if values.candidates is not None:
        return [Path(values.candidates).expanduser()]
    return common.files(values.data) or []


def _given(values: flags.FlagValues) -> set[str]:
    return {name for name in _INPUTS if values[name].value is not None}
