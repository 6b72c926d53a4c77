"""Flags and start-up that several commands share."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from absl import flags

import rtezoo
from rtezoo import pretrained
from rtezoo.cli.startup import start_tensorflow
from rtezoo.config import TRUNCATE
from rtezoo.errors import ConfigError
from rtezoo.formats.files import check_output

_COLUMNS = (
    "Unusual column names: premise:COL,hypothesis:COL,label:COL or, for a ranker, "
    "question:COL,answer:COL,label:COL,question_id:COL."
)


RUN = f"A run folder, {' or '.join(pretrained.NAMES)}, hf://OWNER/NAME, or a Hugging Face folder."


def define_run(values: flags.FlagValues, default: str | None = pretrained.TRANSFORMER) -> None:
    meaning = RUN
    flags.DEFINE_multi_string("model", default, meaning, values, required=not default)
    define_truncate(values)


def define_truncate(values: flags.FlagValues) -> None:
    flags.DEFINE_bool("truncate", False, TRUNCATE, values)


def open_run(values: flags.FlagValues) -> "rtezoo.Run":
    """Loads the run that `define_run`'s flags stand for."""
    start_tensorflow()
    return rtezoo.load(values.model[-1], truncate=values.truncate)


def define_runs(values: flags.FlagValues) -> None:
    meaning = "Run folders, joined by commas."
    flags.DEFINE_multi_string("models", None, meaning, values, required=True)


def define_scoring(values: flags.FlagValues) -> None:
    meaning = "Files of labelled pairs, or what `train --data` takes, for its test set."
    flags.DEFINE_multi_string("data", None, meaning, values, required=True)
    meaning = (
        "Which questions a ranker is scored on: answerable (they have a right answer; the "
        "default), clean (and a wrong one) or all (an unanswerable one scores 0)."
    )
    flags.DEFINE_string("questions", None, meaning, values)
    define_json(values)
    define_reading(values)


def define_out(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "The run folder to write.", values, required=True)
    define_overwrite(values, "a finished or a different run")


def define_overwrite(values: flags.FlagValues, what: str = "a file") -> None:
    flags.DEFINE_bool("overwrite", False, f"Replace {what} at --out.", values)


def output(values: flags.FlagValues, inputs: Iterable[object], default: str | None = None) -> Any:
    """Returns the file that `--out` names, if any, unless writing it would lose something."""
    from rtezoo.runtime import folder

    name = values.out or default
    runs = map(folder.locate, files(values["model" if "model" in values else "models"].value) or [])
    inputs = [*inputs, *(file for run in runs for file in folder.own_files(run))]
    return name and check_output(name, values.overwrite, inputs)


def define_json(values: flags.FlagValues) -> None:
    flags.DEFINE_bool("json", False, "Print JSON.", values)


def define_table(values: flags.FlagValues, columns: str = _COLUMNS) -> None:
    flags.DEFINE_list("columns", [], columns, values)
    meaning = "The code page of files that are not in Unicode, such as cp1252."
    flags.DEFINE_string("code_page", None, meaning, values)


def table(values: flags.FlagValues) -> dict[str, Any]:
    """Returns the arguments that `define_table`'s flags stand for."""
    return {"columns": mapping("columns", values.columns, ":"), "code_page": values.code_page}


def define_reading(values: flags.FlagValues) -> None:
    define_table(values)
    flags.DEFINE_list("label_map", [], "New names for labels: 0:entailment,1:neutral,...", values)


def reading(values: flags.FlagValues) -> dict[str, Any]:
    """Returns the arguments that `define_reading`'s flags stand for."""
    return {**table(values), "label_map": mapping("label_map", values.label_map, ":")}


def mapping(flag: str, items: Iterable[str], separator: str) -> dict[str, str]:
    result = {}
    for item in items:
        key, found, value = item.partition(separator)
        if not found:
            raise ConfigError(f"--{flag}: expected NAME{separator}VALUE, but got {item!r}.")
        result[key.strip()] = value.strip()
    return result


def files(given: list[str] | None) -> list[Path] | None:
    """Returns the paths of a repeatable flag, each of whose values may join several with commas."""
    if given is None:
        return None
    # `Path.exists` raises on a name that is too long, as a list of many files can be.
    names = [[text] if os.path.exists(text) else text.split(",") for text in given]  # noqa: PTH110
    return [Path(name.strip()).expanduser() for group in names for name in group]


def test_files(given: list[str], task: str) -> list[Any]:
    """Returns the paths of `--data`, where a data set's name stands for its test file."""
    from rtezoo.data.public.downloads import DATASETS, fetch

    return [
        fetch(str(path), task).test if str(path) in DATASETS and not path.is_file() else path
        for path in files(given) or []
    ]
