"""A `tokenizer.json` as graph ops, all of which TensorFlow Serving has."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import tensorflow as tf

from rtezoo.ops.sequences import Sequences
from rtezoo.text.subwords.definition import plain_model, steps, unsupported
from rtezoo.text.subwords.normalizers import normalizer
from rtezoo.text.subwords.unigram import Unigram
from rtezoo.text.subwords.wordpiece import WordPiece


class SubwordModel(Protocol):
    """Splits normalised texts into words, and each word into the ids of its pieces."""

    tables: list[Any]

    def words(self, texts: tf.Tensor) -> Sequences: ...

    def pieces(self, words: tf.Tensor) -> Sequences: ...


_MODELS: dict[str, Callable[[dict, list[dict]], SubwordModel]] = {
    "Unigram": Unigram,
    "WordPiece": WordPiece,
}


class GraphTokenizer:
    """Turns `(texts,)` strings into int32 ids, without special tokens. A text may have none.

    Attributes:
        tables: What an export must hold on to.
    """

    def __init__(
        self, normalizers: Sequence[Callable[[tf.Tensor], tf.Tensor]], model: SubwordModel
    ) -> None:
        self._normalizers = normalizers
        self._model = model
        self.tables = model.tables

    def __call__(self, texts: tf.Tensor) -> Sequences:
        texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")  # Mends invalid bytes.
        for normalize in self._normalizers:
            texts = normalize(texts)
        words = self._model.words(texts)
        distinct, index = tf.unique(words.values)
        pieces = self._model.pieces(distinct).take(index)
        lengths = tf.math.unsorted_segment_sum(pieces.lengths, words.rows, tf.size(texts))
        return Sequences(pieces.values, lengths)


def graph_tokenizer(definition: dict) -> GraphTokenizer:
    """Builds the tokenizer that gives the ids of `library_tokenizer(definition)`.

    Raises:
        ConfigError: If the file has a part that cannot be followed exactly.
    """
    model = plain_model(definition)
    if model["type"] not in _MODELS:
        raise unsupported("model", model["type"], _MODELS)
    with tf.init_scope():
        return GraphTokenizer(
            [normalizer(step) for step in steps(definition.get("normalizer"))],
            _MODELS[model["type"]](model, steps(definition.get("pre_tokenizer"))),
        )
