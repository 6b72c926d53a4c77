"""Batches of sentences, laid end to end, so that no work or memory goes to padding."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf


class Sequences(NamedTuple):
    """One value per token for a batch of sentences. `+`, `-` and `*` work token by token.

    Attributes:
        values: `(tokens, ...)`: the first sentence's tokens, then the second's, and so on.
        lengths: int32 `(sentences,)`. Layers expect no sentence to be empty.
    """

    values: tf.Tensor
    lengths: tf.Tensor

    @property
    def starts(self) -> tf.Tensor:
        """The place of each sentence's first token, `(sentences,)`."""
        return tf.cumsum(self.lengths, exclusive=True)

    @property
    def ends(self) -> tf.Tensor:
        """The place after each sentence's last token, `(sentences,)`."""
        return tf.cumsum(self.lengths)

    @property
    def rows(self) -> tf.Tensor:
        """Each token's sentence, `(tokens,)`."""
        places = tf.range(tf.reduce_sum(self.lengths))
        return tf.raw_ops.UpperBound(sorted_inputs=[self.ends], values=[places])[0]

    @property
    def positions(self) -> tf.Tensor:
        """Each token's position in its sentence, `(tokens,)`."""
        return tf.range(tf.reduce_sum(self.lengths)) - self.spread(self.starts)

    def like(self, values: tf.Tensor) -> "Sequences":
        """Returns the same sentences with other values."""
        return Sequences(values, self.lengths)

    def map(self, function: Callable[[tf.Tensor], tf.Tensor]) -> "Sequences":
        """Applies a function that treats each token by itself."""
        return self.like(function(self.values))

    def __add__(self, other: "Sequences | Words") -> "Sequences":  # type: ignore[override]
        return self.like(self.values + other.expanded().values)

    def __sub__(self, other: "Sequences | Words") -> "Sequences":
        return self.like(self.values - other.expanded().values)

    def __mul__(self, other: "Sequences | Words") -> "Sequences":  # type: ignore[override]
        return self.like(self.values * other.expanded().values)

    def expanded(self) -> "Sequences":
        """Returns one value per token, as it already holds."""
        return self

    def spread(self, per_sentence: tf.Tensor) -> tf.Tensor:
        """Repeats one value per sentence for each of its tokens."""
        return tf.gather(per_sentence, self.rows)

    def spans(self, starts: tf.Tensor, lengths: tf.Tensor) -> "Sequences":
        """Returns new sentences, each a run of consecutive tokens."""
        shape = Sequences(starts, lengths)
        return shape.like(tf.gather(self.values, shape.spread(starts) + shape.positions))

    def take(self, rows: tf.Tensor) -> "Sequences":
        """Returns the sentences numbered `rows`, in that order."""
        return self.spans(tf.gather(self.starts, rows), tf.gather(self.lengths, rows))

    def reversed(self) -> "Sequences":
        """Reverses each sentence."""
        return self.like(tf.gather(self.values, self.spread(self.ends) - 1 - self.positions))

    def without_first(self) -> "Sequences":
        """Drops each sentence's first token."""
        return self.spans(self.starts + 1, self.lengths - 1)

    def doubled(self) -> "Sequences":
        """Follows each sentence with a copy of itself."""
        twice = self.take(tf.range(2 * tf.size(self.lengths)) // 2)
        return Sequences(twice.values, 2 * self.lengths)

    def keep(self, mask: tf.Tensor) -> "Sequences":
        """Drops the tokens where `mask` is false, which may leave a sentence empty."""
        kept = tf.cast(mask, tf.int32)
        lengths = tf.math.unsorted_segment_sum(kept, self.rows, tf.size(self.lengths))
        return Sequences(tf.gather(self.values, tf.where(mask)[:, 0]), lengths)

    def prepend(self, value: tf.Tensor, where: tf.Tensor | bool = True) -> "Sequences":
        """Puts `value` before the sentences where `where`, `(sentences,)`, is true."""
        added = tf.cast(where, tf.int32) * tf.ones_like(self.lengths)
        longer = Sequences(self.values, self.lengths + added)
        position = longer.positions - longer.spread(added)
        place = tf.where(position < 0, 0, 1 + longer.spread(self.starts) + position)
        return longer.like(tf.gather(tf.concat([[value], self.values], 0), place))

    def then(self, other: "Sequences") -> "Sequences":
        """Returns one batch of these sentences followed by `other`'s."""
        return Sequences(*(tf.concat(parts, 0) for parts in zip(self, other, strict=True)))

    def padded(self) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the values padded on the right, `(sentences, longest, ...)`, and their mask."""
        ragged = tf.RaggedTensor.from_row_lengths(self.values, self.lengths, validate=False)
        return ragged.to_tensor(), tf.sequence_mask(self.lengths)

    def total(self) -> tf.Tensor:
        """Sums over each sentence's tokens, `(sentences, ...)`."""
        return tf.math.segment_sum(self.values, self.rows)

    def first(self) -> tf.Tensor:
        return tf.gather(self.values, self.starts)

    def last(self) -> tf.Tensor:
        return tf.gather(self.values, self.ends - 1)


class Words(NamedTuple):
    """Sentences as references into a table, so that a projection is done once per distinct word.

    Attributes:
        table: `(words, width)`.
        tokens: Each token's row of the table.
    """

    table: tf.Tensor
    tokens: Sequences

    @classmethod
    def of(cls, states: Sequences) -> "Words":
        """Treats every token as a word of its own."""
        return cls(states.values, states.like(tf.range(tf.shape(states.values)[0])))

    def like(self, table: tf.Tensor) -> "Words":
        return Words(table, self.tokens)

    def map(self, function: Callable[[tf.Tensor], tf.Tensor]) -> "Words":
        """Applies a function that treats each word by itself."""
        return self.like(function(self.table))

    def compact(self) -> "Words":
        """Drops the rows of the table that no token refers to."""
        used, index = tf.unique(self.tokens.values)
        return Words(tf.gather(self.table, used), self.tokens.like(index))

    def take(self, rows: tf.Tensor) -> "Words":
        """Returns the sentences numbered `rows`, with only their own words."""
        return Words(self.table, self.tokens.take(rows)).compact()

    def prepend(self, vector: tf.Tensor) -> "Words":
        """Puts a new word, `(1, width)`, before each sentence."""
        tokens = self.tokens.prepend(tf.shape(self.table)[0])
        return Words(tf.concat([self.table, vector], 0), tokens).compact()

    def expanded(self) -> Sequences:
        """Returns one vector per token."""
        return self.tokens.like(tf.gather(self.table, self.tokens.values))


class _Repeated(Sequences):
    """Sentences of which some recur, where `map` does the work of a recurring one once."""

    distinct: Words | None = None  # Keras drops it when it rebuilds a layer's arguments.

    def map(self, function: Callable[[tf.Tensor], tf.Tensor]) -> Sequences:
        if self.distinct is None:
            return super().map(function)
        return self.distinct.map(function).expanded()


class Pairs(NamedTuple):
    """Sentence pairs as references, so that a repeated sentence is encoded once.

    Attributes:
        sentences: The word ids of the distinct sentences.
        first, second: int32 `(pairs,)`: the two sentences of each pair.
    """

    sentences: Sequences
    first: tf.Tensor
    second: tf.Tensor

    @classmethod
    def of(cls, first: Sequences, second: Sequences) -> "Pairs":
        """Pairs up two batches, row by row."""
        count = tf.size(first.lengths)
        return cls(first.then(second), tf.range(count), count + tf.range(count))

    def swapped(self) -> "Pairs":
        return Pairs(self.sentences, self.second, self.first)

    def sides(self, encoded: Any = None) -> tuple[Any, Any]:
        """Returns the first and the second sentences, one per pair.

        They are ids, or rows of `encoded`: vectors, `Sequences` or `Words` made of `sentences`.
        """
        encoded = self.sentences if encoded is None else encoded
        return take(encoded, self.first), take(encoded, self.second)

    def stacked(self, states: Sequences) -> Sequences:
        """Returns the `states` of every pair's first sentence, and then of every pair's second."""
        table, tokens = Words.of(states)
        distinct = Words(table, tokens.take(tf.concat([self.first, self.second], 0)))
        repeated = _Repeated(*distinct.expanded())
        repeated.distinct = distinct
        return repeated

    def shared_tokens(self) -> tuple[tf.Tensor, tf.Tensor]:
        """Marks each side's tokens whose word is also in the other sentence of their pair."""
        in_second, in_first = occurrences(*self.sides())
        return in_second > 0, in_first > 0


def take(batch: Any, rows: tf.Tensor) -> Any:
    """Returns the sentences numbered `rows` of a tensor, `Sequences`, `Words` or a list of such."""
    if isinstance(batch, Sequences | Words):
        return batch.take(rows)
    if isinstance(batch, list | tuple):
        return [take(part, rows) for part in batch]
    return tf.gather(batch, rows)


def dots(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """Returns the dot product of each row of `a` with that row of `b`, `(rows, 1)`."""
    return tf.reduce_sum(a * b, axis=1, keepdims=True)


def stable_exp(scores: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Returns exp(scores) over its sentence's largest, which cannot overflow; `rows` is sorted."""
    return tf.exp(scores - tf.gather(tf.stop_gradient(tf.math.segment_max(scores, rows)), rows))


def softmax(scores: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Normalises `scores`, `(tokens, ...)`, within each sentence; `rows` is sorted."""
    weights = stable_exp(scores, rows)
    return weights / tf.gather(tf.math.segment_sum(weights, rows), rows)


def sum_by(values: tf.Tensor, index: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Equals `unsorted_segment_sum`, which on a CPU is several times slower than sorting first."""
    negated, order = tf.math.top_k(-index, tf.size(index))
    return tf.sparse.segment_sum(values, order, -negated, num_segments=size)


def occurrences(first: Sequences, second: Sequences) -> tuple[tf.Tensor, tf.Tensor]:
    """Counts, for each id of each side, how often the same row of the other side has it."""
    keys = [
        tf.cast(side.rows, tf.int64) * 2**32 + tf.cast(side.values, tf.int64)
        for side in (first, second)
    ]
    distinct, index = tf.unique(tf.concat(keys, 0))
    sides = tf.split(index, [tf.size(keys[0]), tf.size(keys[1])])
    in_first, in_second = (
        tf.math.unsorted_segment_sum(tf.ones_like(side), side, tf.size(distinct)) for side in sides
    )
    return tf.gather(in_second, sides[0]), tf.gather(in_first, sides[1])
