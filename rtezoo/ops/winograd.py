"""Winograd's F(2, 3): a convolution of width 3 from four products for two outputs, not six."""

from collections.abc import Iterable

import tensorflow as tf

from rtezoo.ops.loops import Tensors
from rtezoo.ops.products import affine
from rtezoo.ops.sequences import Sequences


def stacked_maxima(levels: Iterable[Tensors], states: Sequences) -> list[tf.Tensor]:
    """Returns max_t y_t of each ReLU convolution of a stack, given each one's kernel and bias.

    It keeps tokens 2n and 2n + 1 in a row of `even` and of `odd`. A missing one is zeros.
    """
    pairs = Sequences(states.starts, (states.lengths + 1) // 2)
    position = 2 * pairs.positions
    place, left = pairs.spread(states.starts) + position, pairs.spread(states.lengths) - position
    has_before, has_odd, has_after = (
        tf.cast(mask, states.values.dtype)[:, None] for mask in (position > 0, left > 1, left > 2)
    )
    even = tf.gather(states.values, place)
    odd = tf.gather(states.values, tf.where(left > 1, place + 1, place)) * has_odd
    found = []
    for kernel, bias in levels:
        before, after = tf.roll(odd, 1, axis=0) * has_before, tf.roll(even, -1, axis=0) * has_after
        even, odd = _two_outputs((before, even, odd, after), kernel, bias)
        odd *= has_odd
        found.append(tf.math.segment_max(tf.maximum(even, odd), pairs.rows))  # None is under zero.
    return found


def _two_outputs(x: Tensors, kernel: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns y_1 and y_2, given x_0 to x_3."""
    w_0, w_1, w_2 = tf.split(kernel, 3, axis=1)
    common = affine(x[1] + x[2], (w_0 + w_1 + w_2) / 2, bias)
    opposed = (x[2] - x[1]) @ ((w_0 - w_1 + w_2) / 2)
    return (
        tf.nn.relu((x[0] - x[2]) @ w_0 + common + opposed),
        tf.nn.relu((x[3] - x[1]) @ w_2 + common - opposed),
    )
