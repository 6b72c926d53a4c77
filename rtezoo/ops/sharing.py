"""Values that read as one for each pair or token, and are computed once for all that share them.

A ranker's batch repeats each question for all its answers, and those answers repeat their words.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import tensorflow as tf

from rtezoo.ops.sequences import Pairs, Sequences, Words, dots, take


class Shared(NamedTuple):
    """One value for each pair.

    Attributes:
        distinct: A tensor or `Sequences` with a row for each distinct value, or a tuple of such.
        index: Each pair's row.
    """

    distinct: Any
    index: tf.Tensor

    def map(self, function: Callable[..., Any], **arguments: Any) -> "Shared":
        return Shared(function(self.distinct, **arguments), self.index)

    def expanded(self) -> Any:
        """Returns a row for each pair."""
        return take(self.distinct, self.index)


@dataclass(frozen=True)
class Side:
    """One sentence of each pair: those of `words` that are numbered `rows`."""

    words: Words
    rows: tf.Tensor

    def encoded(self, encoder: Callable[..., Any], **arguments: Any) -> Shared:
        """Applies `encoder` to the `Words` of the distinct sentences."""
        distinct, index = tf.unique(self.rows)
        return Shared(encoder(self.words.take(distinct), **arguments), index)

    def expanded(self) -> Words:
        """Returns a sentence for each pair."""
        return Words(self.words.table, self.words.tokens.take(self.rows))

    def marked(self, mask: tf.Tensor, mark: tf.Tensor) -> Self:
        """Adds `mark`, `(1, width)`, to the vector of each token where `mask` is true."""
        table, tokens = self.expanded()
        rows = tokens.values + tf.cast(mask, tf.int32) * tf.shape(table)[0]
        words = Words(tf.concat([table, table + mark], 0), tokens.like(rows))
        return replace(self, words=words, rows=tf.range(tf.size(self.rows)))


def sides(words: Words, batch: Pairs) -> tuple[Side, Side]:
    """Returns the first and the second sentences, given the vectors of `batch.sentences`."""
    return Side(words, batch.first), Side(words, batch.second)


class GroupedTokens(NamedTuple):
    """Answers as references to entries, one for each distinct word of each question's answers.

    Attributes:
        table: The words' vectors.
        tokens: Each token's entry.
        word, question: Each entry's row of the table, and its question's number.
    """

    table: tf.Tensor
    tokens: Sequences
    word: tf.Tensor
    question: tf.Tensor

    def times(self, kernel: tf.Tensor) -> tf.Tensor:
        """Returns x W for each entry."""
        return tf.gather(self.table @ kernel, self.word)


class ScaledTokens(NamedTuple):
    """α_t x_t, with the factors apart: (α x) W = α (x W), and x W is done once for each word."""

    unscaled: GroupedTokens
    scale: tf.Tensor

    @property
    def tokens(self) -> Sequences:
        return self.unscaled.tokens

    def times(self, kernel: tf.Tensor) -> tf.Tensor:
        """Returns α x W for each entry."""
        return self.scale * self.unscaled.times(kernel)


@dataclass(frozen=True)
class Answers(Side):
    """Each pair's answer. `questions` is the `index` of what is `Shared` by a question's pairs."""

    questions: tf.Tensor

    @functools.cached_property
    def grouped(self) -> GroupedTokens:
        table, tokens = self.words.take(self.rows)
        count = tf.shape(table, tf.int64)[0]
        question, word = (
            tf.cast(x, tf.int64) for x in (tokens.spread(self.questions), tokens.values)
        )
        keys, entries = tf.unique(question * count + word)
        word, question = (tf.cast(x, tf.int32) for x in (keys % count, keys // count))
        return GroupedTokens(table, tokens.like(entries), word, question)

    def __mul__(self, weights: Words) -> ScaledTokens:
        """Scales each token by its number in `weights`, which come from `dot`."""
        return ScaledTokens(self.grouped, weights.table)


def dot(answers: Answers, questions: Shared) -> Words:
    """Returns each token's product with the vector of its question, in a table of one column."""
    table, tokens, word, question = answers.grouped
    return Words(dots(tf.gather(table, word), tf.gather(questions.distinct, question)), tokens)
