"""String ops that the tokenizers share. Texts are `(texts,)` strings of valid UTF-8."""

from collections.abc import Callable

import tensorflow as tf

from rtezoo.ops.sequences import Sequences


def id_table(ids: dict[str, int], missing: int) -> tf.lookup.StaticHashTable:
    keys, values = tf.constant(list(ids)), tf.constant(list(ids.values()), tf.int64)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), missing)


def from_ragged(ragged: tf.RaggedTensor) -> Sequences:
    return Sequences(ragged.values, tf.cast(ragged.row_lengths(), tf.int32))


def split_characters(texts: tf.Tensor) -> Sequences:
    return from_ragged(tf.strings.unicode_split(texts, "UTF-8"))


def split_at_spaces(texts: tf.Tensor) -> Sequences:
    """Returns each text's words, none of which is empty."""
    return _split_at(texts, b" ")


def _split_at(texts: tf.Tensor, byte: bytes) -> Sequences:
    places, words, _ = tf.raw_ops.StringSplit(input=texts, delimiter=byte, skip_empty=True)
    rows = tf.cast(places[:, 0], tf.int32)
    return Sequences(words, tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, tf.size(texts)))


def split_around(texts: tf.Tensor, pattern: str) -> Sequences:
    """Returns each text's matches of `pattern` and what lies between them, in order."""
    # tensorflow-text's `regex_split` drops all that follows a NUL. UTF-8 never has this byte.
    return _split_at(tf.strings.regex_replace(texts, pattern, b"\xff\\0\xff"), b"\xff")


def split_further(parts: Sequences, split: Callable[[tf.Tensor], Sequences]) -> Sequences:
    """Replaces each part by what `split` makes of it, which is asked once for each distinct one."""
    distinct, index = tf.unique(parts.values)
    smaller = split(distinct).take(index)
    lengths = tf.math.unsorted_segment_sum(smaller.lengths, parts.rows, tf.size(parts.lengths))
    return Sequences(smaller.values, lengths)


def rewrite(parts: Sequences, change: Callable[[tf.Tensor], tf.Tensor]) -> tf.Tensor:
    """Joins each text's parts again, after a `change` that is made once for each distinct one."""
    distinct, index = tf.unique(parts.values)
    changed = tf.gather(change(distinct), index)
    return tf.strings.unsorted_segment_join(changed, parts.rows, tf.size(parts.lengths))
