"""A transformer's first half: text to piece ids, and those into its template."""

import functools
import json
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from rtezoo.config import MAX_BYTES
from rtezoo.costs import Limit
from rtezoo.ops.sequences import Pairs, Sequences
from rtezoo.text.subwords.definition import Template, piece_count, template
from rtezoo.text.subwords.graph import GraphTokenizer, graph_tokenizer
from rtezoo.text.tokenizer import as_tensor, refusing


@functools.lru_cache(maxsize=2)  # A training builds its model up to three times.
def _parts(definition: str) -> tuple[GraphTokenizer, Template, int]:
    parsed = json.loads(definition)
    return graph_tokenizer(parsed), template(parsed), piece_count(parsed)


class SubwordPreprocessor:
    """Makes `Pairs` of piece ids, without special tokens.

    Args:
        definition: The text of a `tokenizer.json`.
        max_tokens: The longest sequence, special tokens included.
        joins: Whether a sequence is a pair, or one text.
        truncate: Cut what is too long, the longer text first, and do not refuse it.
    """

    def __init__(self, definition: str, max_tokens: int, joins: bool, truncate: bool) -> None:
        self._tokenizer, self.template, self.pieces = _parts(definition)
        self.tables, self.truncate = self._tokenizer.tables, truncate
        start, middle, end, _ = self.template
        self.room = max(0, max_tokens - len(start) - joins * len(middle) - len(end))
        self.limit = Limit(pair=self.room) if joins else Limit(text=self.room)

    def __call__(self, first: tf.Tensor, second: tf.Tensor) -> Pairs:
        texts, index = tf.unique(tf.concat([first, second], 0))
        pairs = Pairs(self.ids(texts), *tf.split(index, 2))
        if self.truncate:
            return pairs
        m, n = (tf.gather(pairs.sentences.lengths, side) for side in (pairs.first, pairs.second))
        is_long = (m + n > self.limit.pair) | (tf.maximum(m, n) > self.limit.text)
        is_long |= tf.maximum(tf.strings.length(first), tf.strings.length(second)) > MAX_BYTES
        with refusing(tf.where(m < n, second, first), is_long, self.limit.advice):
            return pairs._replace(first=tf.identity(pairs.first), second=tf.identity(pairs.second))

    def ids(self, texts: tf.Tensor) -> Sequences:
        return self._tokenizer(tf.strings.substr(texts, 0, MAX_BYTES))

    def count(self, texts: Sequence[str]) -> np.ndarray:
        return self.ids(as_tensor(texts)).lengths.numpy()

    def joined(self, pairs: Pairs) -> tuple[Sequences, tf.Tensor]:
        """Returns `start A middle B end` for each pair, and each token's segment."""
        start, middle, end, second_type = self.template
        texts, sides = pairs.sentences, (pairs.first, pairs.second)
        m, n = (tf.gather(texts.lengths, side) for side in sides)
        m = tf.minimum(m, tf.maximum(self.room - n, self.room // 2))
        n = tf.minimum(n, self.room - m)
        a, b = zip((tf.gather(texts.starts, side) for side in sides), (m, n), strict=True)
        ids, part = _spliced(texts, [start, _Span(*a), middle, _Span(*b), end], tf.size(m))
        return ids, tf.cast(part >= 3, tf.int32) * second_type

    def wrapped(self, texts: Sequences) -> tuple[Sequences, tf.Tensor]:
        """Returns `start A end` for each text, and each token's segment."""
        text = _Span(texts.starts, tf.minimum(texts.lengths, self.room))
        parts = self.template.start, text, self.template.end
        ids, part = _spliced(texts, parts, tf.size(texts.lengths))
        return ids, tf.zeros_like(part)


class _Span:
    """A run of tokens for each row."""

    def __init__(self, starts: tf.Tensor, lengths: tf.Tensor) -> None:
        self.starts, self.lengths = starts, lengths


def _spliced(
    texts: Sequences, parts: Sequence[tuple[int, ...] | _Span], rows: tf.Tensor
) -> tuple[Sequences, tf.Tensor]:
    """Lays runs of `texts` and fixed ids end to end. Returns them, and each token's part."""
    values, spans = texts.values, []
    for part in parts:
        if isinstance(part, tuple):
            spans.append(_Span(tf.fill([rows], tf.size(values)), tf.fill([rows], len(part))))
            values = tf.concat([values, tf.constant(part, tf.int32)], 0)
        else:
            spans.append(part)
    starts = tf.stack([span.starts for span in spans], axis=1)
    lengths = tf.stack([span.lengths for span in spans], axis=1)
    runs = texts.like(values).spans(tf.reshape(starts, [-1]), tf.reshape(lengths, [-1]))
    return Sequences(runs.values, tf.reduce_sum(lengths, axis=1)), runs.rows % len(parts)
