import numpy as np

from rtezoo.analysis.positions import profile


def test_uniform_attention_is_one_in_every_bin_whatever_the_length():
    answers = [np.full(length, weight) for length, weight in [(1, 1), (7, 0.3), (333, 2), (4, 0)]]

    np.testing.assert_allclose(profile(answers), np.ones(100))


def test_a_token_is_spread_over_its_share_and_each_answer_counts_once():
    answers = [np.array([9.0, 0, 0]), np.array([0, 0.1])]

    np.testing.assert_allclose(profile(answers, bins=4), [1.5, 0.5, 1, 1])
