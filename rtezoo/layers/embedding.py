"""Word ids to vectors."""

from typing import Any

import keras
import tensorflow as tf

from rtezoo.layers.base import Layer
from rtezoo.ops.sequences import Sequences, Words

CONTEXT = 4  # Positions on either side that stand in for a word with no vector.


class Embedding(Layer):
    """Looks up each distinct word of a batch once.

    Args:
        width: The size of a vector.
        pretrained: How many ids, from 0, have a vector from a file.
        words: How many ids have a row of their own. Higher ids share the buckets.
        buckets: How many rows unknown words share.
        tune_pretrained: Whether the vectors from a file are trained.
        others: What the remaining words get: a "fixed" or a "learned" random vector, or the mean
            of the pretrained vectors in their "context".
        dropout: Share of features dropped in training. A word has one mask throughout a batch,
            which keeps its projection shared.
    """

    def __init__(
        self,
        width: int,
        *,
        pretrained: int,
        words: int,
        buckets: int,
        tune_pretrained: bool,
        others: str,
        dropout: float,
    ) -> None:
        super().__init__()
        self.width, self.known, self.words, self.buckets = width, pretrained, words, buckets
        self.pretrained: Any = None
        self.random: Any = None
        if pretrained:
            self.pretrained = self.add_weight(
                (pretrained, width),
                "zeros",
                trainable=tune_pretrained,
                autocast=False,
                name="pretrained",
            )
        if others != "context":
            self.random = self.add_weight(
                (words - pretrained + buckets, width),
                keras.initializers.RandomUniform(-0.05, 0.05),
                trainable=others == "learned",
                autocast=False,  # Only the rows that a batch reads are cast.
                name="random",
            )
        self.dropout = keras.layers.Dropout(dropout)

    def call(self, ids: Sequences, training: bool = False) -> Words:
        distinct, index = tf.unique(ids.values)
        words = Words(self._look_up(distinct), ids.like(index))
        if self.random is None:
            words = _fill_from_context(words, ids.values < self.known)
        return words.like(self.dropout(tf.cast(words.table, self.compute_dtype), training=training))

    def _look_up(self, ids: tf.Tensor) -> tf.Tensor:
        rows = tf.where(ids < self.words, ids, self.words + ids % self.buckets)
        if self.pretrained is None:
            return tf.gather(self.random, rows)
        known, other = tf.dynamic_partition(
            tf.range(tf.size(ids)), tf.cast(ids >= self.known, tf.int32), 2
        )
        vectors = [tf.gather(self.pretrained, tf.gather(rows, known))]
        if self.random is None:
            vectors.append(tf.zeros([tf.size(other), self.width]))
        else:
            vectors.append(tf.gather(self.random, tf.gather(rows, other) - self.known))
        place = tf.math.invert_permutation(tf.concat([known, other], 0))
        return tf.gather(tf.concat(vectors, 0), place)


def _fill_from_context(words: Words, known: tf.Tensor) -> Words:
    """Gives each token that is not `known` the mean vector of its known neighbours, or zeros."""
    tokens = words.tokens
    unknown = tf.cast(tf.where(~known), tf.int32)
    near = unknown + tf.range(-CONTEXT, CONTEXT + 1)
    row = tf.gather(tokens.rows, unknown)
    inside = (near >= tf.gather(tokens.starts, row)) & (near < tf.gather(tokens.ends, row))
    near = tf.where(inside, near, unknown)  # The unknown token itself, whose vector is zero.
    total = tf.reduce_sum(tf.gather(words.table, tf.gather(tokens.values, near)), axis=1)
    count = tf.reduce_sum(tf.cast(tf.gather(known, near), total.dtype), axis=1, keepdims=True)
    added = tf.shape(words.table)[0] + tf.range(tf.size(unknown))
    return Words(
        tf.concat([words.table, total / tf.maximum(count, 1)], 0),
        tokens.like(tf.tensor_scatter_nd_update(tokens.values, unknown, added)),
    )
