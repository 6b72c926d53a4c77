"""Convolution along sentences."""

import tensorflow as tf

from rtezoo.layers.base import Layer
from rtezoo.layers.sequences import Sequences, Words


class Convolution(Layer):
    """A ReLU convolution of stride 1 that sees zeros beyond each sentence's ends.

    Call arguments:
        words: The sentences, `inputs` wide.

    Returns:
        One state per token, `filters` wide.
    """

    def __init__(self, inputs: int, filters: int, window: int = 3) -> None:
        super().__init__()
        self.width, self.window = filters, window
        self.kernel = self.add_weight((inputs, window * filters), name="kernel")
        self.bias = self.add_weight((filters,), "zeros", name="bias")

    def call(self, words: Words) -> Sequences:
        tokens = words.tokens
        # Row `window * w + k` is what word w adds to an output whose window holds it at k.
        shares = tf.reshape(words.table @ self.kernel, [-1, self.width])
        seen = tokens.positions[:, None] + tf.range(self.window) - self.window // 2
        inside = (seen >= 0) & (seen < tokens.spread(tokens.lengths)[:, None])
        output, k = tf.unstack(tf.cast(tf.where(inside), tf.int32), num=2, axis=1)
        word = tf.gather(tokens.values, output + k - self.window // 2)
        total = tf.sparse.segment_sum(shares, self.window * word + k, output)
        return tokens.like(tf.nn.relu(tf.nn.bias_add(total, self.bias)))
