"""MAP, MRR and P@1, each the exact expectation over the orders of tied candidates."""

import functools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from rtezoo.config import RankerTraining
from rtezoo.data.layouts import Pair
from rtezoo.data.ranking.questions import Questions
from rtezoo.errors import DataError, RunError
from rtezoo.tasks.evaluation import MISTAKES, Evaluation, Mistake, Outputs, Tokenize
from rtezoo.text.bm25 import BM25

METRICS = ("map", "mrr", "p_at_1")


class RankingEvaluation(Evaluation):
    """Scores the `questions` that are "answerable", the "clean" ones, or "all"."""

    options = training_options = ("questions",)
    examples: Questions

    def __init__(
        self, examples: Questions, tokenize: Tokenize, questions: str = "answerable"
    ) -> None:
        self.policy = RankerTraining.pick({"questions": questions}).questions
        self.examples, self.tokenize = _kept(examples, self.policy), tokenize
        self.left_out = len(examples.sizes) - len(self.examples.sizes)
        # A repeated pair is scored once, so that rounding cannot break its tie.
        keys = self.examples.first.astype(np.int64) * len(examples.texts) + self.examples.second
        _, self._distinct, self._place = np.unique(keys, return_index=True, return_inverse=True)

    def pairs(self) -> Iterator[Pair]:
        return self.examples.select(self._distinct).pairs()

    def scores(self, outputs: Outputs) -> dict[str, Any]:
        """Under `baselines` are the metrics of BM25 and of a random order."""
        return {
            "examples": len(self.examples),
            "skipped": self.examples.skipped,
            "policy": self.policy,
            "questions": len(self.examples.sizes),
            "left_out": self.left_out,
            **self._means(outputs["score"][self._place]),
            "baselines": {
                "bm25": self._means(self._bm25),
                "chance": self._means(np.zeros(len(self.examples))),
            },
        }

    def per_example_scores(self, outputs: Outputs) -> np.ndarray:
        return self._per_question(outputs["score"][self._place])[0]

    def baseline(self) -> tuple[str, np.ndarray]:
        return "BM25", self._per_question(self._bm25)[0]

    def mistakes(self, outputs: Outputs) -> list[Mistake]:
        kept, scores, found = self.examples, outputs["score"][self._place], []
        for rows in np.split(np.lexsort((-scores, kept.groups)), np.cumsum(kept.sizes)[:-1]):
            top, right = rows[0], rows[kept.targets[rows].argmax()]
            if top != right:
                chosen, wanted = (kept.texts[kept.second[row]] for row in (top, right))
                lead = float(scores[top] - scores[right])
                found.append(Mistake((kept.texts[kept.first[top]],), chosen, wanted, lead))
        return sorted(found, key=lambda mistake: -mistake.confidence)[:MISTAKES]

    def for_each_epoch(self, training: RankerTraining) -> Self:
        if not training.dev_questions:
            return self
        kept = self.examples
        chosen = np.random.default_rng(0).permutation(len(kept.sizes))[: training.dev_questions]
        return type(self)(kept.select(np.isin(kept.groups, chosen)), self.tokenize, self.policy)

    @functools.cached_property
    def _bm25(self) -> np.ndarray:
        kept = self.examples
        index = BM25(self.tokenize(kept.texts), np.unique(kept.second))
        return index.scores(kept.first, kept.second)

    def _per_question(self, scores: np.ndarray) -> np.ndarray:
        return per_question(self.examples.groups, self.examples.targets, scores)

    def _means(self, scores: np.ndarray) -> dict[str, float]:
        return dict(zip(METRICS, self._per_question(scores).mean(axis=1).tolist(), strict=True))


def per_question(groups: np.ndarray, right: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Returns AP, RR and P@1, `(3, questions)`. A question with no right answer scores 0.

    Args:
        groups: Each candidate's question, numbered from 0.
        right: 1 for a right candidate, else 0.
        scores: Higher is better.
    """
    from scipy import stats

    if not np.isfinite(scores).all():
        raise RunError("The model gave a score that is not a finite number. Train it again.")
    order = np.lexsort((-scores, groups))
    groups, right, scores = groups[order], right[order], scores[order]
    opens_tie = np.r_[True, (np.diff(groups) != 0) | (scores[1:] != scores[:-1])]
    tie = np.cumsum(opens_tie) - 1
    place, rights_before = np.arange(len(groups)), np.cumsum(right) - right
    question_start, tie_start = np.searchsorted(groups, groups), place[opens_tie][tie]

    # A candidate is the j-th of a tie of n, of which r are right, below p right candidates.
    n, r = np.bincount(tie)[tie], np.bincount(tie, right)[tie]
    j, rank = place - tie_start + 1, place - question_start + 1
    p = rights_before[tie_start] - rights_before[question_start]
    precision = r / n * (p + 1 + (j - 1) * (r - 1) / np.maximum(n - 1, 1)) / rank
    first = np.zeros(len(groups))  # The chance that the first right candidate stands here.
    top = (p == 0) & (r > 0)
    first[top] = stats.nhypergeom.pmf(j[top] - 1, n[top], n[top] - r[top], 1)
    totals = [np.bincount(groups, each) for each in (precision, first / rank, first * (rank == 1))]
    return np.array([totals[0] / np.maximum(np.bincount(groups, right), 1), *totals[1:]])


def _kept(examples: Questions, policy: str) -> Questions:
    rights = examples.rights
    kept = (policy == "all") | ((rights > 0) & ((policy != "clean") | (rights < examples.sizes)))
    if not kept.any():
        raise DataError(f"{examples.source}: no question has both a right and a wrong answer.")
    return examples.select(kept[examples.groups])
