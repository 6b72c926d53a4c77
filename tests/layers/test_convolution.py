import numpy as np
import pytest
import tensorflow as tf

from benchmarks.harness.arithmetic import count_flops
from rtezoo.layers.convolution import Convolution, maxima
from rtezoo.ops.sequences import Sequences
from tests.models.equations import convolve


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize(
    ("repeats", "training", "in_pairs"), [(8, False, True), (8, True, False), (1, False, False)]
)
def test_either_form_computes_the_equation_and_a_large_prediction_takes_fewer_products(
    depth, repeats, training, in_pairs
):
    random, lengths = np.random.default_rng(0), [1, 2, 3, 4, 1, 1, 30, 7] * repeats
    levels = [Convolution(5, 5) for _ in range(depth)]
    for weight in (weight for level in levels for weight in level.weights):
        weight.assign(random.normal(0, 0.5, weight.shape))
    sentences = [random.normal(size=(n, 5)).astype(np.float32) for n in lengths]
    given = tf.concat(sentences, 0), tf.constant(lengths)

    def pool(values, lengths):
        return maxima(levels, Sequences(values, lengths), training)

    expected = []
    for level in levels:
        sentences = [convolve(level, z) for z in sentences]
        expected.append([z.max(axis=0) for z in sentences])
    shapes = [tf.TensorSpec([None, 5]), tf.TensorSpec([None], tf.int32)]
    for function in (pool, tf.function(pool, shapes, autograph=False)):
        np.testing.assert_allclose(function(*given), expected, rtol=1e-5, atol=1e-5)
    products = 4 * sum((n + 1) // 2 for n in lengths) if in_pairs else 3 * (sum(lengths) + 1)
    assert count_flops(lambda: pool(*given)) == depth * products * 2 * 5 * 5
