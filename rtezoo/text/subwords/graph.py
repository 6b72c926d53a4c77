"""A `tokenizer.json` as graph ops, all of which TensorFlow Serving has."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import tensorflow as tf

from rtezoo.ops.sequences import Sequences
from rtezoo.text.subwords.bpe import BytePairs
from rtezoo.text.subwords.definition import plain_model, steps, unsupported
from rtezoo.text.subwords.normalizers import Normalizer, normalizers
from rtezoo.text.subwords.strings import split_further
from rtezoo.text.subwords.unigram import Unigram
from rtezoo.text.subwords.wordpiece import WordPiece
from rtezoo.text.tokenizer import text_spec


class SubwordModel(Protocol):
    """Splits normalised texts into words, and each word into the ids of its pieces."""

    tables: list[Any]

    def words(self, texts: tf.Tensor) -> Sequences: ...

    def pieces(self, words: tf.Tensor) -> Sequences: ...


_MODELS: dict[str, Callable[[dict, list[dict]], SubwordModel]] = {
    "BPE": BytePairs,
    "Unigram": Unigram,
    "WordPiece": WordPiece,
}


class GraphTokenizer:
    """Turns `(texts,)` strings into int32 ids, without special tokens. A text may have none.

    Attributes:
        tables: What an export must hold on to.
    """

    def __init__(self, normalizers: Sequence[Normalizer], model: SubwordModel) -> None:
        self._normalizers = normalizers
        self._model = model
        self._traced = tf.function(self._tokenize, [text_spec()], autograph=False)
        self.tables = model.tables

    def __call__(self, texts: tf.Tensor) -> Sequences:
        with tf.device("CPU"):  # A GPU would be handed the small steps between the string ops.
            return self._traced(texts)

    def _tokenize(self, texts: tf.Tensor) -> Sequences:
        texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")  # Mends invalid bytes.
        for normalize in self._normalizers:
            texts = normalize(texts)
        return split_further(self._model.words(texts), self._model.pieces)


def graph_tokenizer(definition: dict) -> GraphTokenizer:
    """Builds the tokenizer that gives the ids of `library_tokenizer(definition)`.

    Raises:
        UnsupportedError: If the file has a part that cannot be followed exactly.
    """
    model = plain_model(definition)
    if model["type"] not in _MODELS:
        raise unsupported("model", model["type"], _MODELS)
    with tf.init_scope():
        return GraphTokenizer(
            [part for step in steps(definition.get("normalizer")) for part in normalizers(step)],
            _MODELS[model["type"]](model, steps(definition.get("pre_tokenizer"))),
        )
