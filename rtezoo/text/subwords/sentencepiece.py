"""Runs a vocabulary through SentencePiece's op, by writing the model file that it would have."""

import struct
from collections.abc import Sequence

import tensorflow as tf
import tensorflow_text

from rtezoo.ops.sequences import Sequences
from rtezoo.text.subwords.strings import from_ragged

UNIGRAM, BPE = 1, 2  # TrainerSpec.ModelType
# A trie whose root has no children. Without any trie, SentencePiece logs a line at every load.
_NO_RULES = struct.pack("<II1020xx", 1024, 1)


def never_matched(name: object) -> str:
    """Spells a piece that only keeps an id taken. No word has a space."""
    return f"  {name}"


class SentencePiece:
    """Splits words into pieces and changes nothing else.

    Args:
        pieces: Each id's text and score.
        unknown: The id for a run of characters that no piece covers.
    """

    def __init__(self, kind: int, pieces: Sequence[tuple[str, float]], unknown: int) -> None:
        self._size, self._unknown = len(pieces), unknown
        self._tokenizer = tensorflow_text.SentencepieceTokenizer(_model_proto(kind, pieces))
        self.tables = [self._tokenizer]

    def __call__(self, words: tf.Tensor) -> Sequences:
        ids = from_ragged(self._tokenizer.tokenize(words))
        return ids.like(tf.where(ids.values < self._size, ids.values, self._unknown))


def _model_proto(kind: int, pieces: Sequence[tuple[str, float]]) -> bytes:
    """Writes a `ModelProto` of sentencepiece_model.proto, which tensorflow-text has no class for.

    The unknown piece comes last, so that all the given ones count toward the lowest score.
    """
    score_field = struct.Struct("<Bf").pack
    entries = [_field(1, text.encode()) + score_field(2 << 3 | 5, score) for text, score in pieces]
    entries.append(_field(1, never_matched("unknown").encode()) + _number(3, 2))
    # No dummy prefix, no removal of spaces and no escaping of them.
    normalizer = _field(2, _NO_RULES) + _number(3, 0) + _number(4, 0) + _number(5, 0)
    specs = [_field(2, _number(3, kind)), _field(3, normalizer)]
    return b"".join([_field(1, entry) for entry in entries] + specs)


def _number(field: int, small: int) -> bytes:
    return bytes([field << 3, small])


def _field(field: int, content: bytes) -> bytes:
    size, head = len(content), b"%c" % (field << 3 | 2)
    while size > 127:
        size, head = size >> 7, head + b"%c" % (size & 127 | 128)
    return b"%b%c%b" % (head, size, content)
