"""Label or score one pair or every row of a table, or rank a question's candidates.

Usage: rtezoo predict --model=RUN (--data=F | --premise=S --hypothesis=S) [--out=F] [--json]
       rtezoo predict --model=RANKER (--data=F | --question=S (--candidates=F | --answer=S))
"""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

import rtezoo
from rtezoo.cli import common
from rtezoo.cli.tables import print_table
from rtezoo.errors import ConfigError

if TYPE_CHECKING:
    from rtezoo.data.tables import Row

Result = tuple["Row", dict[str, Any]]  # A row, and what --json prints for it.

_ROWS_AT_ONCE = 8192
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
    common.define_run(values)
    for name, meaning in _INPUTS.items():
        flags.DEFINE_string(name, None, meaning, values)
    meaning = (
        "A .csv, .tsv or .jsonl file to write: each input row, with its prediction. A ranker "
        "also writes a TREC run, to a .trec or .run file."
    )
    flags.DEFINE_string("out", None, meaning, values)
    common.define_json(values)
    common.define_table(values)


def run(values: flags.FlagValues) -> None:
    from rtezoo.data import output

    given = {name for name in _INPUTS if values[name].value is not None}
    if not any(given in ways for ways in _WAYS.values()):
        raise ConfigError("Give {entailment}. For a ranker, give {ranking}.".format(**_ADVICE))
    if values.json and values.out:
        raise ConfigError("--json is for standard output. For a JSON file, give --out=NAME.jsonl.")
    name = values.data or values.candidates
    source, out = (text and Path(text).expanduser() for text in (name, values.out))
    if source and out and out.exists() and source.exists() and out.samefile(source):
        raise ConfigError(f"--out would replace the input, {source}. Name another file.")
    trained = common.open_run(values)
    if given not in _WAYS[task := trained.model.task]:
        raise ConfigError(f"{values.model} was trained for {task}. Give {_ADVICE[task]}.")
    results = _predict(trained, _rows(values, source, task))
    if out:
        _write(results, out, trained)
    elif values.json:
        for _, result in results:
            print(output.json_line(result))
    elif values.candidates:
        best = enumerate(sorted(results, key=lambda each: -each[1]["score"]), 1)
        for rank, (row, result) in best:
            print(rank, f"{result['score']:.4f}", " ".join(row.second.split()), sep="\t")
    elif task == "ranking":
        for _, result in results:
            print(result["score"])
    elif values.data is None:
        label, probabilities = next(results)[1].values()
        print(label, end="\n\n")
        shares = ([name, f"{p:.1%}"] for name, p in probabilities.items())
        print_table(["label", "probability"], shares, numbers=1)
    else:
        for _, result in results:
            print(f"{result['label']}\t{result['probabilities'][result['label']]:.4f}")


def _rows(values: flags.FlagValues, source: Path, task: str) -> Iterator["Row"]:
    from rtezoo.data.candidates import read_candidates
    from rtezoo.data.question_tables import in_folder
    from rtezoo.data.tables import read_rows
    from rtezoo.tasks import TASKS

    layout = TASKS[task].LAYOUT
    if values.candidates:
        return read_candidates(values.question, source, **common.table(values))
    if values.data is None:
        pair = tuple(values[role].value for role in layout.texts)
        return read_rows([pair], labelled=False, layout=layout)
    table = in_folder(source, "test") if task == "ranking" else source
    return read_rows(table, labelled=False, layout=layout, **common.table(values))


def _predict(run: "rtezoo.Run", rows: Iterable["Row"]) -> Iterator[Result]:
    rows = iter(rows)
    while chunk := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        run.check_lengths(text for row in chunk for text in row.long_texts().items())
        outputs, *numbers = run.decide((row.first, row.second) for row in chunk)
        values = outputs.astype(float).round(7).tolist()
        if run.model.task == "ranking":
            yield from ((row, {"score": score}) for row, score in zip(chunk, values, strict=True))
            continue
        for row, number, shares in zip(chunk, numbers[0].tolist(), values, strict=True):
            probabilities = dict(zip(run.labels, shares, strict=True))
            yield row, {"label": run.labels[number], "probabilities": probabilities}


def _write(results: Iterable[Result], out: Path, run: "rtezoo.Run") -> None:
    from rtezoo.data import output
    from rtezoo.data.candidates import TREC_SUFFIXES, trec_lines
    from rtezoo.data.files import format_suffix

    if run.model.task == "ranking" and format_suffix(out) in TREC_SUFFIXES:
        with output.writing(out) as file:
            scored = ((row, result["score"]) for row, result in results)
            file.writelines(trec_lines(scored, run.model.name))
    else:
        output.write_rows(itertools.starmap(_beside_input, results), out)
    print(f"Wrote {out}", file=sys.stderr)


def _beside_input(row: "Row", result: Mapping[str, Any]) -> dict[str, Any]:
    """Adds the prediction to the row's own cells, under names that replace none of them."""
    cells: dict[str, Any] = dict(row.cells)
    added = result
    if "label" in result:
        shares = {f"p_{name}": p for name, p in result["probabilities"].items()}
        added = {"prediction": result["label"], **shares}
    suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
    suffix = next(s for s in suffixes if not any(name + s in cells for name in added))
    return cells | {name + suffix: value for name, value in added.items()}
