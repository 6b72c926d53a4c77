"""Byte-level byte-pair encoding, the tokenizer of RoBERTa."""

import functools

import tensorflow as tf
import tensorflow_text
import tokenizers

from rtezoo.ops.sequences import Sequences
from rtezoo.text.subwords.characters import WHITESPACE, all_characters, character_class
from rtezoo.text.subwords.definition import require, require_steps, unsupported
from rtezoo.text.subwords.sentencepiece import bpe_model
from rtezoo.text.subwords.strings import from_ragged, rewrite, split_around, split_further

# A piece spells a visible byte of Latin-1 as itself, and the others as U+0100 and onward.
_INVISIBLE = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_SYMBOLS = [
    chr(256 + _INVISIBLE.index(byte) if byte in _INVISIBLE else byte) for byte in range(256)
]
_UTF8_BYTES = [*range(0xC0), *range(0xC2, 0xF5)]


class BytePairs:
    """Splits by kind of character, then merges each word's bytes in the order of training."""

    def __init__(self, model: dict, pre_tokenizers: list[dict]) -> None:
        require_steps(model, pre_tokenizers, "ByteLevel")
        require(pre_tokenizers[0], use_regex=True)
        require(model, continuing_subword_prefix="", end_of_word_suffix="", ignore_merges=False)
        self._adds_space = pre_tokenizers[0]["add_prefix_space"]
        self._merger = tensorflow_text.SentencepieceTokenizer(bpe_model(_scored_pieces(model)))
        self.tables = [self._merger]

    def words(self, texts: tf.Tensor) -> Sequences:
        if self._adds_space:
            texts = tf.strings.regex_replace(texts, "^[^ ]", r" \0")
        # RE2 cannot look ahead, so the last of a run of spaces is cut from it first.
        chunks = split_around(texts, f"[{WHITESPACE}][^{WHITESPACE}]+")
        return split_further(chunks, lambda distinct: split_around(distinct, _word_pattern()))

    def pieces(self, words: tf.Tensor) -> Sequences:
        data = tf.io.decode_raw(tf.strings.reduce_join(words), tf.uint8)
        word_bytes = Sequences(tf.cast(data, tf.int32), tf.strings.length(words))
        spelled = rewrite(word_bytes, lambda distinct: tf.gather(_SYMBOLS, distinct))
        return from_ragged(self._merger.tokenize(spelled))


def _scored_pieces(model: dict) -> list[tuple[str, float]]:
    """Scores each piece by how early it is merged.

    SentencePiece merges any two neighbours that spell a piece, and the file only the listed pairs.
    The two agree if each piece comes from one merge and is what its own bytes are merged to,
    as training leaves it.
    """
    ids, merges = model["vocab"], model["merges"]
    scores = {_SYMBOLS[byte]: 0.0 for byte in _UTF8_BYTES}
    for piece in [*scores, *(piece for a, b in merges for piece in (a, b, a + b))]:
        if piece not in ids:
            raise unsupported("BPE vocabulary without", piece, ["all bytes and merged pieces"])
    library = tokenizers.models.BPE(ids, merges)
    for rank, (a, b) in enumerate(merges):
        if a + b in scores or len(library.tokenize(a + b)) > 1:
            raise unsupported("BPE merge", f"{a} {b}", ["merges as training leaves them"])
        scores[a + b] = -rank
    scored = {ids[piece]: (piece, score) for piece, score in scores.items()}
    # The other ids are filled with pieces that no word has, as it has no plain space.
    return [scored.get(i) or (f" {i}", 0.0) for i in range(max(scored) + 1)]


@functools.cache
def _word_pattern() -> str:
    """Returns GPT-2's pattern, with the letters and numbers that the library knows."""
    split = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False).pre_tokenize_str
    characters = all_characters()[128:]
    runs = [characters[start:end] for _, (start, end) in split(characters)]  # Each of one kind.
    letters, numbers = (
        plain + character_class(run for run in runs if len(split(plain[0] + run[0])) == 1)
        for plain in ("a-zA-Z", "0-9")
    )
    others = f"^{WHITESPACE}{letters}{numbers}"
    return f"'(?:s|t|re|ve|m|ll|d)| ?[{letters}]+| ?[{numbers}]+| ?[{others}]+|[{WHITESPACE}]+"
