"""A step that is too costly runs in parts, to the same update."""

import numpy as np
import pytest
import tensorflow as tf

from rtezoo import tasks
from rtezoo.training import strategies
from rtezoo.training.loop import accumulation
from rtezoo.training.loop.trainer import Trainer
from tests.support import sample, tiny

CASES = {  # A model, its options, the strategy, and whether its units must be cut.
    "classifier": ("match_lstm", {}, "auto", False),
    "classifier on two replicas": ("infersent_hconvnet", {}, "mirrored", False),
    "whole questions": ("gru_ranker", {}, "auto", False),
    "parts of questions on two replicas": ("iarnn_word", {"occam": True}, "mirrored", True),
}


def trainer_for(name, options, strategy="auto", **training):
    """Nine units in steps of four: the last step leaves one of two replicas empty."""
    model = tiny(name, **options)
    examples = tasks.find(model.task).read(sample("train" if model.labels else "faq", 9), "train")
    fitting = model.Fitting(**{"optimizer": "rmsprop", "batch_size": 4} | training)
    return Trainer(model, examples, fitting, strategies.choose(strategy))


def change(trainer):
    before = [variable.numpy() for variable in trainer.variables]
    loss = trainer.run_epoch()
    pairs = zip(trainer.variables, before, strict=True)
    return loss, np.concatenate([(new.numpy() - old).ravel() for new, old in pairs])


def tighten(trainer, cut_units):
    """Leaves room for one unit, or for one pair. Returns the list that will hold the plans."""
    budget, plans = trainer.budget, []
    rows, sizes = trainer.batches.sampler.units(0)
    lengths = budget.lengths[rows[:, :2]]
    units = lengths[:, None] if cut_units else np.split(lengths, sizes.cumsum()[:-1])
    budget.bytes = max(budget.cost.running(unit)[-1] for unit in units)
    plan = budget.plan
    budget.plan = lambda *given: plans.append(plan(*given)) or plans[-1]
    return plans


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_micro_batches_give_the_update_of_the_whole_batch(case):
    name, options, strategy, cut_units = CASES[case]
    loss, expected = change(trainer_for(name, options))
    trainer = trainer_for(name, options, strategy)
    plans = tighten(trainer, cut_units)

    split_loss, moved = change(trainer)

    assert {plan.cuts_units for plan in plans if plan} == {cut_units}
    assert split_loss == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose(moved, expected, atol=2e-5)
    assert np.abs(expected).max() > 1e-3


@pytest.mark.slow
def test_a_float16_step_in_parts_is_scaled_back():
    options = {"precision": "mixed_float16", "optimizer": "sgd", "learning_rate": 0.01}
    whole, split = (trainer_for("gru_ranker", {}, **options) for _ in range(2))
    whole.scale.value = split.scale.value = 64.0
    tighten(split, cut_units=True)

    expected, moved = change(whole)[1], change(split)[1]

    assert np.linalg.norm(moved - expected) < 0.05 * np.linalg.norm(expected)


def test_both_passes_over_a_cut_unit_draw_the_same_dropout():
    """The loss is w times the sum of the draws, so at w = 1 it equals its own gradient."""
    batch = trainer_for("gru_ranker", {}).batches.of_rows(np.zeros((6, 4)), 1)
    w, seed = tf.Variable(1.0), tf.Variable([1, 2])

    def outputs(part):
        draws = tf.random.stateless_uniform(tf.shape(part.targets), seed.assign_add([0, 1]))
        return w * draws

    def differentiate(function):
        with tf.GradientTape() as tape:
            value = function()
        return value, tape.gradient(value, [w])

    @tf.function(autograph=False)
    def step(cuts):
        return accumulation.by_pairs(
            differentiate, outputs, lambda found, _: tf.reduce_sum(found), batch, cuts, [seed]
        )

    loss, (gradient,) = step(tf.constant([0, 1, 4, 6]))

    assert float(gradient) == pytest.approx(float(loss))
    assert seed.numpy().tolist() == [1, 5]
