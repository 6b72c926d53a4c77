import numpy as np
import pytest
import tensorflow as tf

from benchmarks.wide.arithmetic import count_flops
from rtezoo.layers.convolution import Convolution
from rtezoo.layers.sequences import Sequences, Words
from tests.models.equations import convolve

LENGTHS = [1, 2, 3, 4, 1, 1, 7, 30] * 8


@pytest.mark.parametrize(
    ("distinct", "training", "in_pairs"),
    [(500, False, True), (500, True, False), (20, False, False)],
)
def test_either_form_computes_the_equation_and_prediction_takes_the_cheaper(
    distinct, training, in_pairs
):
    random, layer = np.random.default_rng(0), Convolution(5, 3)
    layer.bias.assign([0.5, -0.5, 1.0])
    table = random.normal(size=(distinct, 5)).astype(np.float32)
    sentences = [random.integers(distinct, size=n, dtype=np.int32) for n in LENGTHS]
    tokens = Sequences(tf.concat(sentences, 0), tf.constant(LENGTHS))

    def states():
        return layer(Words(tf.constant(table), tokens), training=training).values

    expected = np.concatenate([convolve(layer, table[words]) for words in sentences])
    np.testing.assert_allclose(states(), expected, atol=1e-5)
    np.testing.assert_allclose(tf.function(states, autograph=False)(), expected, atol=1e-5)
    products = 4 * sum((n + 1) // 2 for n in LENGTHS) if in_pairs else 3 * (distinct + 1)
    assert count_flops(states) == products * 2 * 5 * 3
