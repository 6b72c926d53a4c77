"""String ops that the tokenizers share."""

import tensorflow as tf

from rtezoo.ops.sequences import Sequences

WHITESPACE = r"\t-\r\x{85}\p{Z}"  # Unicode's White_Space, inside a class. RE2's \s is ASCII.


def from_ragged(ragged: tf.RaggedTensor) -> Sequences:
    return Sequences(ragged.values, tf.cast(ragged.row_lengths(), tf.int32))


def split_at_spaces(texts: tf.Tensor) -> Sequences:
    """Returns each text's words, none of which is empty."""
    places, words, _ = tf.raw_ops.StringSplit(input=texts, delimiter=" ", skip_empty=True)
    rows = tf.cast(places[:, 0], tf.int32)
    return Sequences(words, tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, tf.size(texts)))
