"""WordPiece, the tokenizer of BERT and MiniLM."""

import functools

import tensorflow as tf
import tensorflow_text
import tokenizers

from rtezoo.ops.sequences import Sequences
from rtezoo.text.subwords.characters import WHITESPACE, all_characters, character_class
from rtezoo.text.subwords.definition import require_steps
from rtezoo.text.subwords.strings import from_ragged, id_table, split_at_spaces


class WordPiece:
    """Splits at spaces and punctuation, then takes the longest known piece again and again."""

    def __init__(self, model: dict, pre_tokenizers: list[dict]) -> None:
        require_steps(model, pre_tokenizers, "BertPreTokenizer")
        vocabulary = model["vocab"]
        self.tables = [id_table(vocabulary, missing=-1)]
        self._longest = model["max_input_chars_per_word"]
        self._tokenizer = tensorflow_text.WordpieceTokenizer(
            self.tables[0],
            suffix_indicator=model["continuing_subword_prefix"],
            max_bytes_per_word=4 * self._longest,
            max_chars_per_token=max(map(len, vocabulary)),
            token_out_type=tf.int32,
            unknown_token=model["unk_token"],
        )

    def words(self, texts: tf.Tensor) -> Sequences:
        texts = tf.strings.regex_replace(texts, f"[{_punctuation()}]", r" \0 ")
        return split_at_spaces(tf.strings.regex_replace(texts, f"[{WHITESPACE}]+", " "))

    def pieces(self, words: tf.Tensor) -> Sequences:
        # The op's limit counts bytes and the file's counts characters. No piece is a space.
        too_long = tf.strings.length(words, unit="UTF8_CHAR") > self._longest
        return from_ragged(self._tokenizer.tokenize(tf.where(too_long, " ", words)))


@functools.cache
def _punctuation() -> str:
    """Returns the class of the characters that the library makes words of their own."""
    text = "aa".join(["", *all_characters(), ""])
    words = tokenizers.pre_tokenizers.BertPreTokenizer().pre_tokenize_str(text)
    return character_class(word for word, _ in words if len(word) == 1)
