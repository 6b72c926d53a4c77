"""MAP, MRR and P@1, each the exact expectation over the orders of tied candidates."""

import numpy as np

from rtezoo.errors import RunError

NAMES = ("map", "mrr", "p_at_1")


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
