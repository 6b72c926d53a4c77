"""The transformer's speed tricks equal their plain forms, in values and in gradients."""

import numpy as np
import pytest
import tensorflow as tf

from rtezoo.ops.attention import Packing, by_distance
from rtezoo.ops.fused import ACTIVATIONS, layer_norm, project
from rtezoo.ops.sequences import Sequences


def normal(*shapes):
    random = np.random.default_rng(0)
    return [tf.constant(random.normal(size=shape), tf.float32) for shape in shapes]


def with_gradients(function, inputs, dtype=tf.float32):
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        y = tf.cast(function(*(tf.cast(x, dtype) for x in inputs)), tf.float32)
        loss = tf.reduce_sum(y * np.random.default_rng(1).normal(size=y.shape))
    return [y, *map(tf.convert_to_tensor, tape.gradient(loss, inputs))]


def assert_alike(fast, plain, inputs, dtype=tf.float32, tolerance=1e-5):
    found, wanted = with_gradients(fast, inputs, dtype), with_gradients(plain, inputs)
    for ours, theirs in zip(found, wanted, strict=True):
        assert tf.norm(ours - theirs) <= tolerance * tf.norm(theirs)


def test_layer_norm():
    def plain(x, gamma, beta):
        mean, variance = tf.nn.moments(x, 1, keepdims=True)
        return (x - mean) / tf.sqrt(variance + 0.1) * gamma + beta

    assert_alike(lambda *parts: layer_norm(*parts, 0.1), plain, normal((5, 8), 8, 8))


@pytest.mark.parametrize("activation", ["linear", "gelu", "tanh"])
def test_a_projection_in_bfloat16(activation):
    def plain(x, kernel, bias):
        return ACTIVATIONS[activation](x @ kernel + bias)

    inputs = normal((40, 4), (4, 30), 30)
    assert_alike(lambda *parts: project(*parts, activation), plain, inputs, tf.bfloat16, 0.04)


def test_scores_by_distance():
    def plain(vectors, table):
        rows = 5 + np.arange(5) - np.arange(5)[:, None]
        return tf.einsum("hsid,hijd->hsij", vectors, tf.gather(table, rows, axis=1))

    assert_alike(by_distance, plain, normal((2, 3, 5, 4), (2, 11, 4)))


def test_packed_attention():
    lengths, heads = [3, 8, 1], 2
    packing = Packing.of(Sequences(tf.zeros(12, tf.int32), tf.constant(lengths)), heads)

    def packed(x):
        q, k, v = tf.unstack(packing.split(tf.gather(x, packing.filled(tf.range(12)))))
        weights = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) + packing.mask)
        return packing.merge(weights @ v)[:12]

    def plain(x):
        def attend(q, k, v):
            return tf.einsum("hij,jhd->ihd", tf.nn.softmax(tf.einsum("ihd,jhd->hij", q, k)), v)

        return tf.concat([attend(*tf.split(each, 3, axis=1)) for each in tf.split(x, lengths)], 0)

    assert_alike(packed, plain, normal((12, 3 * heads, 4)))
