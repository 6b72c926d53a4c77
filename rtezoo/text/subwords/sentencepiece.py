"""Writes the model file with which SentencePiece's op does byte-pair encoding and nothing else."""

import struct
from collections.abc import Iterable

_UNKNOWN, _BPE = 2, 2  # A piece's type, and the model's.
# A trie whose root has no children. Without any trie, SentencePiece logs a line at every load.
_NO_RULES = struct.pack("<II1020xx", 1024, 1)


def bpe_model(pieces: Iterable[tuple[str, float]]) -> bytes:
    """Writes a `ModelProto` of sentencepiece_model.proto, which tensorflow-text has no class for.

    Args:
        pieces: Each id's text and score. The highest score is merged first.
    """
    score_field = struct.Struct("<Bf").pack
    entries = [_field(1, text.encode()) + score_field(2 << 3 | 5, score) for text, score in pieces]
    entries.append(_field(1, b" unknown") + _number(3, _UNKNOWN))  # It insists on one.
    # No dummy prefix, no removal of spaces and no escaping of them.
    normalizer = _field(2, _NO_RULES) + _number(3, 0) + _number(4, 0) + _number(5, 0)
    specs = [_field(2, _number(3, _BPE)), _field(3, normalizer)]
    return b"".join([_field(1, entry) for entry in entries] + specs)


def _number(field: int, small: int) -> bytes:
    return bytes([field << 3, small])


def _field(field: int, content: bytes) -> bytes:
    size, head = len(content), b"%c" % (field << 3 | 2)
    while size > 127:
        size, head = size >> 7, head + b"%c" % (size & 127 | 128)
    return b"%b%c%b" % (head, size, content)
