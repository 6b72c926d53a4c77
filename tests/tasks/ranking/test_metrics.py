import itertools

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

import rtezoo
from rtezoo.tasks.ranking.metrics import per_question


def metrics(right, scores):
    return per_question(np.zeros(len(right), int), np.array(right), np.array(scores, float))[:, 0]


def test_three_tied_candidates_with_one_right():
    np.testing.assert_allclose(metrics([1, 0, 0], [5, 5, 5]), [11 / 18, 11 / 18, 1 / 3])


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 2)), min_size=1, max_size=6))
def test_ties_score_the_mean_over_every_order(candidates):
    results = []
    for order in itertools.permutations(candidates):
        ranks = 1 + np.flatnonzero([right for right, _ in sorted(order, key=lambda c: -c[1])])
        precisions = np.arange(1, len(ranks) + 1) / ranks
        results.append([precisions.mean(), 1 / ranks[0], ranks[0] == 1] if len(ranks) else [0] * 3)

    np.testing.assert_allclose(metrics(*zip(*candidates, strict=True)), np.mean(results, axis=0))


def test_untied_scores_agree_with_trec_eval():
    random = np.random.default_rng(0)
    groups, scores = random.permutation(np.arange(400) % 30), random.normal(size=400)
    right = (random.random(400) < 0.15).astype(int)

    def by_question(values):
        return {
            str(q): {str(n): values[n].item() for n in np.flatnonzero(groups == q)}
            for q in range(30)
        }

    names = "map", "recip_rank", "P_1"
    theirs = pytrec_eval.RelevanceEvaluator(by_question(right), names).evaluate(by_question(scores))

    expected = [[theirs[str(q)][name] for q in range(30)] for name in names]
    assert 0 in expected[0]
    np.testing.assert_allclose(per_question(groups, right, scores), expected)


@pytest.mark.parametrize("score", [np.nan, np.inf])
def test_a_score_that_is_not_finite_is_refused(score):
    with pytest.raises(rtezoo.RunError, match="not a finite number"):
        metrics([1, 0], [score, 0])
