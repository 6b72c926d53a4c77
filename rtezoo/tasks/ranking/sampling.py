"""Training batches for a ranker: questions, each with its right answers and some wrong ones."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from rtezoo.config import RankerTraining
from rtezoo.data.questions import Questions, draw_others
from rtezoo.errors import DataError
from rtezoo.ops.sequences import Sequences
from rtezoo.text.bm25 import BM25
from rtezoo.training.loop.batches import Batches

_SIMILAR = 100  # Hard negatives come from this many of BM25's best answers.
_ANSWER, _TARGET, _NUMBER = 1, 2, 3  # Columns of a row.


class Question(NamedTuple):
    """A question's text, and its rows: right, wrong, and those that only a teacher has scored."""

    text: int
    right: np.ndarray
    wrong: np.ndarray
    rest: np.ndarray


class QuestionBatches(Batches):
    """Batches whose unit is a question text that has a right answer and can be given a wrong one.

    Its wrong answers are its own, topped up from all training answers, and drawn anew each epoch.
    With a teacher, two scored answers are enough.
    """

    def __init__(
        self,
        examples: Questions,
        word_ids: Callable[[tf.Tensor], Sequences],
        options: RankerTraining,
        **arguments: Any,
    ) -> None:
        super().__init__(examples, word_ids, seed=options.seed, **arguments)
        self.options, self.bank = options, np.unique(examples.second)
        is_scored = np.isfinite(self._teacher).any(axis=1).astype(int)
        self.questions: list[Question] = []
        for rows in np.split(self._rows, np.flatnonzero(np.diff(examples.first)) + 1):
            numbers = _best_of_each(rows, is_scored[rows[:, _NUMBER]])[:, _NUMBER]
            rows = _best_of_each(rows, rows[:, _TARGET])
            rows[:, _NUMBER] = numbers
            right, wrong, rest = (rows[rows[:, _TARGET] == target] for target in (1, 0, -1))
            if len(right) and (len(wrong) or (options.negatives and len(rows) < len(self.bank))):
                self.questions.append(Question(rows[0, 0], right, wrong, rest))
            elif len(rows := rows[is_scored[numbers] == 1]) > 1:
                rows[:, _TARGET] = -1
                self.questions.append(Question(rows[0, 0], rows[:0], rows[:0], rows))
        if not self.questions:
            raise DataError(
                f"{examples.source}: no question has both a right answer and a wrong one"
                + (", or two with a teacher's score" if examples.teacher is not None else "")
                + ". Add wrong answers, or more questions, with --set=negatives=N above 0 to draw "
                "on them."
            )
        self.size = len(self.questions)
        self.similar = [self.bank[:0]] * self.size
        if options.hard_negatives:
            asked = np.array([question for question, *_ in self.questions])
            self.similar = BM25(examples.texts, self.bank).best(asked, _SIMILAR)

    def draw(self, number: int) -> list[np.ndarray]:
        """Returns, for each question in epoch `number`, rows as `units` describes them."""
        random, options = np.random.default_rng([self.seed, number, 1]), self.options
        drawn = []
        for (question, *own), similar in zip(self.questions, self.similar, strict=True):
            right, wrong, rest = (random.permutation(part)[: options.most_own] for part in own)
            taken = np.concatenate(own)[:, _ANSWER]
            wanted = options.negatives - len(wrong) if len(right) else 0
            hard = draw_others(similar, taken, round(wanted * options.hard_negatives), random)
            easy = draw_others(self.bank, np.r_[taken, hard], wanted - len(hard), random)
            added = np.zeros((len(hard) + len(easy), right.shape[1]), np.int32)
            added[:, 0], added[:, _ANSWER] = question, np.r_[hard, easy]
            drawn.append(np.concatenate([right, wrong, added, rest]))
        return drawn

    def units(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        drawn = self.draw(number)
        ordered = [drawn[n] for n in self.order(number)]
        return np.concatenate(ordered), np.array([*map(len, ordered)])


def _best_of_each(rows: np.ndarray, merits: np.ndarray) -> np.ndarray:
    """Returns one row for each answer, in their order: of a repeated one, that of most merit."""
    rows = rows[np.argsort(-merits, kind="stable")]
    return rows[np.unique(rows[:, _ANSWER], return_index=True)[1]]
