import numpy as np
import pytest
import tensorflow as tf

from rtezoo.ops.products import affine, batch_matmul

X, Y = np.random.default_rng(0).integers(-4, 5, (2, 2, 3, 3))


def test_affine_is_a_product_and_a_bias():
    found = affine(*(tf.constant(part, tf.float32) for part in (X[0], Y[0], Y[1, 0])))

    np.testing.assert_array_equal(found, X[0] @ Y[0] + Y[1, 0])


@pytest.mark.parametrize("dtype", [tf.float32, tf.float16, tf.bfloat16])
def test_a_batched_product_equals_numpys_in_any_precision(dtype):
    x, y = tf.cast(X, dtype), tf.cast(Y, dtype)

    found = [batch_matmul(x, y), batch_matmul(x, y, adj_x=True), batch_matmul(x, y, adj_y=True)]

    np.testing.assert_array_equal(tf.cast(found, tf.float32), [X @ Y, X.mT @ Y, X @ Y.mT])
