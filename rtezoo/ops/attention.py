"""Self-attention for a transformer whose other layers see no padding.

Tokens lie end to end. One gather pads them and splits their heads, and one undoes both.
"""

from typing import NamedTuple, Self

import tensorflow as tf

from rtezoo.ops.sequences import Sequences

_MASKED = -1e4  # Within float16's range, and still a weight of exactly 0.


class Move(NamedTuple):
    """Rearranges rows. Its gradient is the opposite gather, where a sum would be far slower."""

    there: tf.Tensor
    back: tf.Tensor

    def __call__(self, rows: tf.Tensor) -> tf.Tensor:
        size = rows.shape[-1]

        @tf.custom_gradient
        def move(x: tf.Tensor) -> tuple[tf.Tensor, object]:
            return take(x, self.there), lambda gradient: take(gradient, self.back)

        def take(x: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
            return tf.gather(tf.reshape(x, [-1, size]), index)

        return move(rows)


class Packing(NamedTuple):
    """Where a batch's tokens lie, packed and padded.

    A product is compiled for each new shape, so both sizes are rounded up. Each form thus has a
    spare place, which stands for all the other form's spare places. No gradient ever reaches one.

    Attributes:
        split: From `(rows, 3 · heads, size)` to `(3, heads, sentences, length, size)`.
        merge: From `(heads, sentences, length, size)` to `(rows, heads, size)`.
        mask: `(sentences, 1, length)`, to add to the scores.
    """

    split: Move
    merge: Move
    mask: tf.Tensor

    @classmethod
    def of(cls, tokens: Sequences, heads: int) -> Self:
        lengths = tf.pad(tokens.lengths, [[0, tf.maximum(0, 1 - tf.size(tokens.lengths))]])
        total, length = tf.reduce_sum(lengths), _past(tf.reduce_max(lengths), 8)
        rows = _past(total, 16 * (1 + tf.minimum(total // 256, 3)))
        is_token = tf.range(length) < lengths[:, None]
        row_of = tf.cumsum(lengths, exclusive=True)[:, None] + tf.range(length)
        row_of = tf.where(is_token, row_of, rows - 1)
        place_of = tokens.rows * length + tokens.positions
        place_of = tf.pad(place_of, [[0, rows - total]], constant_values=length - 1)

        def move(parts: tf.Tensor) -> Move:
            padded = row_of * tf.size(parts) + parts[..., None, None]
            return Move(padded, place_of[:, None] + tf.reshape(parts, [-1]) * tf.size(row_of))

        split, merge = move(tf.reshape(tf.range(3 * heads), [3, heads])), move(tf.range(heads))
        return cls(split, Move(merge.back, merge.there), tf.where(is_token, 0.0, _MASKED)[:, None])

    @property
    def length(self) -> tf.Tensor:
        return tf.shape(self.mask)[2]

    def filled(self, values: tf.Tensor) -> tf.Tensor:
        """Adds the spare rows to one integer per token."""
        return tf.pad(values, [[0, tf.shape(self.split.back)[0] - tf.size(values)]])


def by_distance(vectors: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
    """Returns s[i, j] = vectors[i] · table[length + j − i], for each head and sentence.

    Args:
        vectors: `(heads, sentences, length, size)`.
        table: `(heads, 2 · length + 1, size)`.
    """
    heads, _, _, size = vectors.shape
    count, length = tf.shape(vectors)[1], tf.shape(vectors)[2]
    products = tf.matmul(tf.reshape(vectors, [heads, -1, size]), table, transpose_b=True)
    # Read with one column fewer, each row starts one place further to the left.
    flat = _part(tf.reshape(products, [heads * count, -1]), length, 2 * length * length)
    shifted = _part(tf.reshape(flat, [-1, 2 * length]), 0, length)
    return tf.reshape(shifted, [heads, count, length, length])


def _part(matrix: tf.Tensor, start: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    return tf.slice(matrix, [0, start], [-1, columns])


def _past(number: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
    """Returns the least multiple of `step` above `number`."""
    return (number // step + 1) * step
