"""The texts that are timed. None is repeated, since rtezoo alone would encode it only once."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtezoo.config import NLI_LABELS
from rtezoo.data.layouts import Pair
from rtezoo.data.ranking.question_tables import read_questions
from rtezoo.data.tables import read_rows

SHORT, LONG, UNSEEN = "short", "long", "unseen"
CANDIDATES, ANSWERS = 500, 11  # Of a question, when many are ranked and in training.
Row = tuple[str, str, str]

SOURCES = {  # For each task and kind of text: a name, the file, and how many pairs are many.
    "entailment": {
        SHORT: ("SNLI", "nli/snli/train.jsonl*", 10_000),
        LONG: ("MultiNLI", "nli/multinli/train.jsonl*", 3000),
        UNSEEN: ("MRPC", "transfer/MRPC/*train.txt*", 3000),
    },
    "ranking": {SHORT: ("WikiQA", "qa/wikiqa/*train.tsv*", 10_000)},
}
_LONGEST = 1200  # Characters of a text. A rare longer one would make the peers pad for minutes.


class Workload(NamedTuple):
    """Pairs with their labels. A ranker's are questions and answers, drawn apart, with no label."""

    task: str
    rows: list[Row]

    @classmethod
    def read(cls, folder: Path, task: str, kind: str) -> "Workload":
        _, pattern, count = SOURCES[task][kind]
        if not (path := next(folder.glob(pattern), None)):
            raise FileNotFoundError(f"{folder} has no {pattern}. Give the folder of the data sets.")
        rows = (_questions if task == "ranking" else _pairs)(path)
        return cls(task, list(itertools.islice(rows, count)))

    @property
    def unit(self) -> int:
        """The pairs in a unit of training."""
        return ANSWERS if self.task == "ranking" else 1

    def calls(self, size: int, count: int) -> list[list[Pair]]:
        """Returns `count` lists of `size` pairs. In a ranker's, a question has many candidates."""
        pairs = [row[:2] for row in self._grouped(min(size, CANDIDATES))[: size * count]]
        return [pairs[start : start + size] for start in range(0, len(pairs), size)]

    def training(self, units: int) -> list[Row]:
        """Returns `units` pairs or, for a ranker, questions whose first answer is right.

        A step's time does not depend on its labels, so pairs get the three usual ones in turn.
        """
        if self.task == "entailment":
            return [(*row[:2], NLI_LABELS[n % 3]) for n, row in enumerate(self.rows[:units])]
        rows = self._grouped(ANSWERS)[: units * ANSWERS]
        return [(*row[:2], "0" if n % ANSWERS else "1") for n, row in enumerate(rows)]

    def _grouped(self, size: int) -> list[Row]:
        if self.task == "entailment":
            return self.rows
        return [(self.rows[n // size][0], *row[1:]) for n, row in enumerate(self.rows)]


def write_csv(
    path: Path,
    rows: Iterable[Iterable[object]],
    header: Sequence[str] = ("premise", "hypothesis", "label"),
) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(itertools.chain([header], rows))
    return path


def _pairs(path: Path) -> Iterator[Row]:
    seen: set[str] = set()
    for row in read_rows(path):
        is_new = seen.isdisjoint(row.pair) and row.first != row.second
        if is_new and row.label and max(map(len, row.pair)) <= _LONGEST:
            seen.update(row.pair)
            yield row.first, row.second, row.label


def _questions(path: Path) -> Iterator[Row]:
    data, random = read_questions(path, split="train"), np.random.default_rng(0)
    questions, answers = (random.permutation(np.unique(side)) for side in (data.first, data.second))
    for question, answer in zip(itertools.cycle(questions), answers):
        if len(data.texts[answer]) <= _LONGEST:
            yield data.texts[question], data.texts[answer], ""
