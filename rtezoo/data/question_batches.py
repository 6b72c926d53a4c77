"""Training batches for a ranker: questions, each with its right answers and some wrong ones."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from rtezoo.config import Ranking
from rtezoo.data.batches import Batches
from rtezoo.data.questions import Questions, draw_others
from rtezoo.errors import DataError
from rtezoo.layers.sequences import Sequences
from rtezoo.text.bm25 import BM25

_SIMILAR = 100  # Hard negatives come from this many of BM25's best answers.


class QuestionBatches(Batches):
    """Batches whose unit is a question text that has a right answer and can be given a wrong one.

    Its wrong answers are its own, topped up from all training answers, and drawn anew each epoch.
    """

    def __init__(
        self,
        examples: Questions,
        word_ids: Callable[[tf.Tensor], Sequences],
        options: Ranking,
        **arguments: Any,
    ) -> None:
        super().__init__(examples, word_ids, seed=options.seed, **arguments)
        self.options, self.bank = options, np.unique(examples.second)
        self.questions: list[tuple[int, np.ndarray, np.ndarray]] = []
        for rows in np.split(np.arange(len(examples)), np.flatnonzero(np.diff(examples.first)) + 1):
            answers = examples.second[rows]
            right = np.unique(answers[examples.targets[rows] == 1])
            wrong = np.setdiff1d(answers, right)
            if len(right) and (len(wrong) or (options.negatives and len(right) < len(self.bank))):
                self.questions.append((examples.first[rows[0]], right, wrong))
        if not self.questions:
            raise DataError(
                f"{examples.source}: no question has both a right answer and a wrong one. Add "
                "wrong answers, or more questions, with --set=negatives=N above 0 to draw on them."
            )
        self.size = len(self.questions)
        self.similar = [self.bank[:0]] * self.size
        if options.hard_negatives:
            asked = np.array([question for question, *_ in self.questions])
            self.similar = BM25(examples.texts, self.bank).best(asked, _SIMILAR)

    def draw(self, number: int) -> list[np.ndarray]:
        """Returns, for each question in epoch `number`, rows of (question, answer, target)."""
        random, options = np.random.default_rng([self.seed, number, 1]), self.options
        drawn = []
        for (question, *own), similar in zip(self.questions, self.similar, strict=True):
            right, wrong = (random.permutation(side)[: options.most_own] for side in own)
            taken, wanted = np.concatenate(own), options.negatives - len(wrong)
            hard = draw_others(similar, taken, round(wanted * options.hard_negatives), random)
            rest = draw_others(self.bank, np.r_[taken, hard], wanted - len(hard), random)
            answers = np.concatenate([right, wrong, hard, rest])
            rows = np.full((len(answers), 3), question, np.int32)
            rows[:, 1], rows[:, 2] = answers, np.arange(len(answers)) < len(right)
            drawn.append(rows)
        return drawn

    def units(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        drawn = self.draw(number)
        ordered = [drawn[n] for n in self.order(number)]
        return np.concatenate(ordered), np.array([*map(len, ordered)])
