"""Convolution along sentences."""

from collections.abc import Iterator, Sequence

import tensorflow as tf

from rtezoo.layers.base import Layer, affine
from rtezoo.layers.pooling import maximum
from rtezoo.ops.sequences import Sequences, Words

_WORTH_PAIRING = 160  # Tokens at which the products saved pay for mixing a kernel's parts.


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

    def call(self, words: Words) -> Sequences:
        tokens, table = words.tokens, tf.pad(words.table, [[1, 0], [0, 0]])  # Word 0 is all zeros.
        word, is_first = tokens.values + 1, tf.equal(tokens.positions, 0)
        before = tf.where(is_first, 0, tf.roll(word, 1, axis=0))
        after = tf.roll(tf.where(is_first, 0, word), -1, axis=0)
        # Row 3w + k is what word w adds to an output whose window holds it at k.
        shares = tf.reshape(table @ self.kernel, [-1, self.width])
        left, middle, right = (
            tf.gather(shares, 3 * each + k) for k, each in enumerate((before, word, after))
        )
        return tokens.like(tf.nn.relu(tf.nn.bias_add(left + middle + right, self.bias)))

    def two_outputs(
        self, x_0: tf.Tensor, x_1: tf.Tensor, x_2: tf.Tensor, x_3: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns y_1 and y_2 from four products, not six: Winograd's F(2, 3)."""
        w_0, w_1, w_2 = tf.split(self.kernel, 3, axis=1)
        common = affine(x_1 + x_2, (w_0 + w_1 + w_2) / 2, self.bias)
        opposed = (x_2 - x_1) @ ((w_0 - w_1 + w_2) / 2)
        return (
            tf.nn.relu((x_0 - x_2) @ w_0 + common + opposed),
            tf.nn.relu((x_3 - x_1) @ w_2 + common - opposed),
        )


def stacked(levels: Sequence[Convolution], states: Sequences) -> Iterator[Sequences]:
    """Yields each level's output, which the next one reads."""
    for level in levels:
        yield (states := level(Words.of(states)))


def maxima(levels: Sequence[Convolution], states: Sequences, training: bool) -> list[tf.Tensor]:
    """Returns max_t y_t of each of the `stacked` levels, `(sentences, filters)`."""

    def plainly() -> list[tf.Tensor]:
        return [*map(maximum, stacked(levels, states))]

    if training:  # A branch's gradient takes seconds to trace, and would gain a step only 5%.
        return plainly()
    is_large = tf.shape(states.values)[0] > _WORTH_PAIRING
    found = tf.cond(is_large, lambda: _maxima_in_pairs(levels, states), plainly)
    return tf.nest.flatten(found)  # `cond` unwraps a list of one.


def _maxima_in_pairs(levels: Sequence[Convolution], states: Sequences) -> list[tf.Tensor]:
    """Keeps tokens 2n and 2n + 1 in a row of `even` and of `odd`. A missing one is zeros."""
    pairs = Sequences(states.starts, (states.lengths + 1) // 2)
    position = 2 * pairs.positions
    place, left = pairs.spread(states.starts) + position, pairs.spread(states.lengths) - position
    has_before, has_odd, has_after = (
        tf.cast(mask, states.values.dtype)[:, None] for mask in (position > 0, left > 1, left > 2)
    )
    even = tf.gather(states.values, place)
    odd = tf.gather(states.values, tf.where(left > 1, place + 1, place)) * has_odd
    found = []
    for level in levels:
        before, after = tf.roll(odd, 1, axis=0) * has_before, tf.roll(even, -1, axis=0) * has_after
        even, odd = level.two_outputs(before, even, odd, after)
        odd *= has_odd
        found.append(maximum(pairs.like(tf.maximum(even, odd))))  # No output is under zero.
    return found
