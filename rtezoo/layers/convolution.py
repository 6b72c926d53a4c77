"""Convolution along sentences."""

from collections.abc import Iterator, Sequence

import tensorflow as tf

from rtezoo.layers.base import Layer
from rtezoo.layers.pooling import maximum
from rtezoo.ops import winograd
from rtezoo.ops.sequences import Sequences, Words

_WORTH_WINOGRAD = 160  # Tokens at which the products saved pay for mixing a kernel's parts.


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
    is_large = tf.shape(states.values)[0] > _WORTH_WINOGRAD
    weights = [(level.kernel, level.bias) for level in levels]
    found = tf.cond(is_large, lambda: winograd.stacked_maxima(weights, states), plainly)
    return tf.nest.flatten(found)  # `cond` unwraps a list of one.


def max_pooled(reader: Layer, states: Sequences, training: bool) -> tf.Tensor:
    """Returns max_t reader(states)_t, for a convolution or a recurrent layer."""
    if isinstance(reader, Convolution):
        return maxima([reader], states, training)[0]
    return maximum(reader(Words.of(states), training=training))
