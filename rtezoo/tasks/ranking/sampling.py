"""What a ranker learns from: questions, each with its right answers and some wrong ones."""

from typing import NamedTuple

import numpy as np

from rtezoo.config import RankerTraining
from rtezoo.data.ranking.questions import Questions, draw_others
from rtezoo.errors import DataError
from rtezoo.tasks.evaluation import Tokenize
from rtezoo.tasks.sampling import FIRST, NUMBER, SECOND, TARGET, Sampler
from rtezoo.text.bm25 import BM25

_SIMILAR = 100  # Hard negatives come from this many of BM25's best answers.


class Question(NamedTuple):
    """A question's text, and its rows: right, wrong, and those that only a teacher has scored."""

    text: int
    right: np.ndarray
    wrong: np.ndarray
    rest: np.ndarray


class QuestionSampler(Sampler):
    """A unit is a question text that has a right answer and can be given a wrong one.

    Its wrong answers are its own, topped up from all training answers, and drawn anew each epoch.
    With a teacher, two scored answers are enough.
    """

    def __init__(self, examples: Questions, options: RankerTraining, tokenize: Tokenize) -> None:
        super().__init__(examples)
        self.options, self.bank = options, np.unique(examples.second)
        self.crosses = options.negatives > 0
        is_scored = np.zeros(1 + len(examples), int)
        if examples.teacher is not None:
            is_scored[1:] = np.isfinite(examples.teacher[:, 0])
        self.questions: list[Question] = []
        borrows = options.negatives or options.loss == "in_batch"
        for rows in np.split(self.rows, np.flatnonzero(np.diff(examples.first)) + 1):
            numbers = _best_of_each(rows, is_scored[rows[:, NUMBER]])[:, NUMBER]
            rows = _best_of_each(rows, rows[:, TARGET])
            rows[:, NUMBER] = numbers
            right, wrong, rest = (rows[rows[:, TARGET] == target] for target in (1, 0, -1))
            if len(right) and (len(wrong) or (borrows and len(rows) < len(self.bank))):
                self.questions.append(Question(rows[0, FIRST], right, wrong, rest))
            elif len(rows := rows[is_scored[numbers] == 1]) > 1:
                rows[:, TARGET] = -1
                self.questions.append(Question(rows[0, FIRST], rows[:0], rows[:0], rows))
        if not self.questions:
            raise DataError(
                f"{examples.source}: no question has both a right answer and a wrong one"
                + (", or two with a teacher's score" if examples.teacher is not None else "")
                + ". Add wrong answers, or more questions, with `negatives=N` above 0 to draw "
                "on them."
            )
        self.size = len(self.questions)
        self.similar = [self.bank[:0]] * self.size
        if options.hard_negatives:
            asked = np.array([question for question, *_ in self.questions])
            self.similar = BM25(tokenize(examples.texts), self.bank).best(asked, _SIMILAR)

    def units(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        options = self.options
        random = np.random.default_rng([options.seed, epoch, 1])
        drawn = []
        for (question, *own), similar in zip(self.questions, self.similar, strict=True):
            right, wrong, rest = (random.permutation(part)[: options.most_own] for part in own)
            taken = np.concatenate(own)[:, SECOND]
            wanted = options.negatives - len(wrong) if len(right) else 0
            hard = draw_others(similar, taken, round(wanted * options.hard_negatives), random)
            easy = draw_others(self.bank, np.r_[taken, hard], wanted - len(hard), random)
            added = np.zeros((len(hard) + len(easy), right.shape[1]), np.int32)
            added[:, FIRST], added[:, SECOND] = question, np.r_[hard, easy]
            drawn.append(np.concatenate([right, wrong, added, rest]))
        return np.concatenate(drawn), np.array([*map(len, drawn)], np.int32)


def _best_of_each(rows: np.ndarray, merits: np.ndarray) -> np.ndarray:
    """Returns one row for each answer, in their order: of a repeated one, that of most merit."""
    rows = rows[np.argsort(-merits, kind="stable")]
    return rows[np.unique(rows[:, SECOND], return_index=True)[1]]
