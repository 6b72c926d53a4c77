"""Unigram, the tokenizer of DeBERTa-v3 and XLM-R."""

import struct

import tensorflow as tf
import tensorflow_text

from rtezoo.ops.sequences import Sequences
from rtezoo.text.subwords.definition import unsupported
from rtezoo.text.subwords.strings import WHITESPACE, from_ragged, split_at_spaces


class Unigram:
    """Starts a word at each space, and splits it into its likeliest pieces."""

    def __init__(self, model: dict, pre_tokenizers: list[dict]) -> None:
        names = " + ".join(step["type"] for step in pre_tokenizers)
        supported = ["Metaspace", "WhitespaceSplit + Metaspace"]
        if names not in supported:
            raise unsupported("Unigram pre-tokenizer", names, supported)
        self._splits_whitespace = len(pre_tokenizers) == 2
        self._tokenizer = tensorflow_text.SentencepieceTokenizer(_model_proto(model))
        self.tables = [self._tokenizer]

    def words(self, texts: tf.Tensor) -> Sequences:
        if self._splits_whitespace:
            texts = tf.strings.regex_replace(texts, f"[{WHITESPACE}]+$", "")
            texts = tf.strings.regex_replace(texts, f"[{WHITESPACE}]+▁?", " ")
        texts = tf.strings.regex_replace(texts, "^[^ ▁]", r" \0")
        return split_at_spaces(tf.strings.regex_replace(texts, "[ ▁]", " ▁"))

    def pieces(self, words: tf.Tensor) -> Sequences:
        return from_ragged(self._tokenizer.tokenize(words))


def _model_proto(model: dict) -> bytes:
    """Writes SentencePiece's `ModelProto`, with a normaliser that changes nothing."""
    pieces = [
        _field(1, piece.encode()) + b"\x15" + struct.pack("<f", score)
        for piece, score in model["vocab"]
    ]
    pieces[model["unk_id"]] += b"\x18\x02"
    return b"".join([*(_field(1, piece) for piece in pieces), _field(3, b"\x18\0\x20\0\x28\0")])


def _field(number: int, content: bytes) -> bytes:
    head, size = [number << 3 | 2], len(content)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + content
