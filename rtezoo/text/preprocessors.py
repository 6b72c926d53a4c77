"""The first half of every model: from two columns of text to what its network reads."""

from collections.abc import Sequence
from typing import Any, Protocol

import tensorflow as tf

from rtezoo.ops.sequences import Pairs, Sequences
from rtezoo.text.tokenizer import tokenize
from rtezoo.text.vocabulary import Vocabulary


class Preprocessor(Protocol):
    """Graph ops without weights, so that a network can be trained or converted without them."""

    @property
    def tables(self) -> Sequence[Any]:
        """The lookup tables that it reads, which an export must hold."""

    def __call__(self, first: tf.Tensor, second: tf.Tensor) -> Any:
        """Turns two string tensors, `(pairs,)`, into a batch."""


class RawText:
    """Leaves the texts as they are, for a model that hands them on."""

    def __init__(self, tables: Sequence[Any] = ()) -> None:
        self.tables = tables

    def __call__(self, first: tf.Tensor, second: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return first, second


class WordPreprocessor:
    """Makes `Pairs` of word ids. With `truncate` it cuts a text that is too long."""

    def __init__(self, words: Sequence[str], truncate: bool = False) -> None:
        self.vocabulary, self.truncate = Vocabulary(words), truncate
        self.tables = self.vocabulary.tables

    def __call__(self, first: tf.Tensor, second: tf.Tensor) -> Pairs:
        texts, index = tf.unique(tf.concat([first, second], 0))
        return Pairs(self.ids(texts), *tf.split(index, 2))

    def ids(self, texts: tf.Tensor) -> Sequences:
        tokens, lengths = tokenize(texts, self.truncate, self.vocabulary.has_eszett)
        return Sequences(self.vocabulary(tokens), lengths)
