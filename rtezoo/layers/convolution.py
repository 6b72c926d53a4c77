"""Convolution along sentences."""

import tensorflow as tf

from rtezoo.layers.base import Layer, affine
from rtezoo.layers.sequences import Sequences, Words

_WORTH_PAIRING = 128  # Products of a row that must be saved to pay for mixing the kernel's parts.


class Convolution(Layer):
    """y_t = relu(x_{t−1} W_0 + x_t W_1 + x_{t+1} W_2 + b), with zeros beyond a sentence's ends.

    Call arguments:
        words: The sentences, `inputs` wide.

    Returns:
        One state per token, `filters` wide.
    """

    def __init__(self, inputs: int, filters: int) -> None:
        super().__init__()
        self.width = filters
        self.kernel = self.add_weight((inputs, 3 * filters), name="kernel")
        self.bias = self.add_weight((filters,), "zeros", name="bias")

    def call(self, words: Words, training: bool = False) -> Sequences:
        tokens = words.tokens.like(words.tokens.values + 1)
        words = Words(tf.pad(words.table, [[1, 0], [0, 0]]), tokens)  # Word 0 is all zeros.
        if training:  # A branch's gradient takes longer to trace than most trainings would gain.
            return tokens.like(tf.nn.relu(self._by_word(words)))
        saved = 3 * tf.shape(words.table)[0] - 4 * tf.reduce_sum((tokens.lengths + 1) // 2)
        sums = tf.cond(
            saved > _WORTH_PAIRING, lambda: self._in_pairs(words), lambda: self._by_word(words)
        )
        return tokens.like(tf.nn.relu(sums))

    def _by_word(self, words: Words) -> tf.Tensor:
        """Takes three products for each distinct word."""
        word, is_first = words.tokens.values, tf.equal(words.tokens.positions, 0)
        before = tf.where(is_first, 0, tf.roll(word, 1, axis=0))
        after = tf.roll(tf.where(is_first, 0, word), -1, axis=0)
        # Row 3w + k is what word w adds to an output whose window holds it at k.
        shares = tf.reshape(words.table @ self.kernel, [-1, self.width])
        left, middle, right = (
            tf.gather(shares, 3 * each + k) for k, each in enumerate((before, word, after))
        )
        return tf.nn.bias_add(left + middle + right, self.bias)

    def _in_pairs(self, words: Words) -> tf.Tensor:
        """Takes four products for each two neighbouring outputs: Winograd's F(2, 3)."""
        tokens = words.tokens
        pairs = tokens._replace(lengths=(tokens.lengths + 1) // 2)  # Only its layout is used.
        starts, ends = pairs.spread(tokens.starts), pairs.spread(tokens.ends)
        places = starts + 2 * pairs.positions + tf.range(-1, 3)[:, None]
        inside = (places >= starts) & (places < ends)
        rows = tf.where(inside, tf.gather(tokens.values, tf.where(inside, places, 0)), 0)
        x_0, x_1, x_2, x_3 = (tf.gather(words.table, each) for each in tf.unstack(rows, 4))
        w_0, w_1, w_2 = tf.split(self.kernel, 3, axis=1)
        common = affine(x_1 + x_2, (w_0 + w_1 + w_2) / 2, self.bias)
        opposed = (x_2 - x_1) @ ((w_0 - w_1 + w_2) / 2)
        even, odd = (x_0 - x_2) @ w_0 + common + opposed, (x_3 - x_1) @ w_2 + common - opposed
        half, is_odd = tokens.positions // 2, tokens.positions % 2
        place = is_odd * tf.size(starts) + tokens.spread(pairs.starts) + half
        return tf.gather(tf.concat([even, odd], 0), place)
