import numpy as np
import pytest

import rtezoo
from rtezoo.costs import Cost
from rtezoo.data.examples import read_examples
from rtezoo.training.loop.budget import Budget
from tests.support import sample


def budget_of(size, cost, lengths):
    budget = Budget(cost, np.array(lengths), 4, 0)
    budget.bytes = size
    return budget


def micro_batches(plan):
    """Returns each replica's, as the numbers of their rows' first texts."""
    parts = [part.tolist() for part in np.split(plan.rows[:, 0], plan.cuts[1:-1])]
    return [parts[start:stop] for start, stop in zip(plan.firsts, plan.firsts[1:], strict=False)]


def test_only_a_step_that_is_too_costly_for_a_replica_is_cut():
    budget = budget_of(10, Cost(1), [0, 9, 1, 5, 4, 1])
    rows, ones = np.array([[n, 0] for n in range(1, 6)]), np.ones(5, int)

    assert budget.plan(rows[:2], ones[:2], 1) is None
    assert budget.plan(rows, ones, 4) is None
    assert micro_batches(budget.plan(rows, ones, 1)) == [[[2, 5, 4], [3], [1]]]
    assert micro_batches(budget.plan(rows, ones, 2)) == [[[5, 3], [1]], [[2, 4]]]


def test_a_unit_is_cut_only_if_it_must_be():
    budget = budget_of(10, Cost(1), [0, 9, 1, 5, 4, 1])
    rows = np.array([[n, 0] for n in range(1, 6)])

    whole, cut = (budget.plan(rows, np.array(sizes), 1) for sizes in ([2, 3], [3, 2]))

    assert (micro_batches(whole), whole.cuts_units) == ([[[3, 4, 5], [1, 2]]], False)
    assert (micro_batches(cut), cut.cuts_units) == ([[[4, 5], [1, 2], [3]]], True)


def test_the_default_model_takes_short_pairs_whole_and_eight_long_ones_singly():
    model = rtezoo.build("fast_align")
    budget = Budget(model.costs.training, np.array([24, 12, 4000]), 4, model.count_params())

    assert budget.plan(np.tile([0, 1], (384, 1)), np.ones(384, int), 1) is None
    assert budget.plan(np.tile([2, 2], (8, 1)), np.ones(8, int), 1).cuts.tolist() == [*range(9)]


def test_texts_that_training_may_pair_are_refused_with_both_lines(tmp_path):
    data = tmp_path / "a.csv"
    data.write_text(f"premise,hypothesis,label\n{'a ' * 300},b,no\nc,{'d ' * 300},yes\n")
    examples, budget = read_examples(data), budget_of(999, Cost(0, cell=1), [300, 1, 1, 300])

    budget.refuse_costly("x", examples, crosses=False)
    with pytest.raises(rtezoo.DataError, match=r"a\.csv:2 with \S*a\.csv:3: training x on 300 and"):
        budget.refuse_costly("x", examples, crosses=True)


def test_a_pair_that_cannot_be_trained_on_is_refused_by_its_row():
    rows = [*sample("train", 9), ("a " * 4000, "b " * 4000, "neutral")]

    with pytest.raises(rtezoo.DataError, match=r"10: training match_lstm on 4,000 and .*memory_gb"):
        rtezoo.train("match_lstm", train=rows, dev=rows[:9], vectors="none", verbose=False)
