"""Unigram with Metaspace, the tokenizer of DeBERTa-v3 and XLM-R."""

import tensorflow as tf

from rtezoo.ops.sequences import Sequences
from rtezoo.text.subwords.characters import WHITESPACE
from rtezoo.text.subwords.definition import require, require_steps, unsupported
from rtezoo.text.subwords.sentencepiece import UNIGRAM, SentencePiece
from rtezoo.text.subwords.strings import split_at_spaces


class Unigram:
    """Starts a word at each space, and splits it into its likeliest pieces."""

    def __init__(self, model: dict, pre_tokenizers: list[dict]) -> None:
        require_steps(model, pre_tokenizers, "Metaspace", "WhitespaceSplit + Metaspace")
        usual = {"replacement": "▁", "prepend_scheme": "always", "add_prefix_space": True}
        require(pre_tokenizers[-1], split=True, **usual)
        require(model, byte_fallback=False)
        if model["unk_id"] is None:
            raise unsupported("Unigram option", "unk_id=None", ["an unknown token"])
        self._splits_whitespace = len(pre_tokenizers) == 2
        self.pieces = SentencePiece(UNIGRAM, model["vocab"], model["unk_id"])
        self.tables = self.pieces.tables

    def words(self, texts: tf.Tensor) -> Sequences:
        if self._splits_whitespace:
            texts = tf.strings.regex_replace(texts, f"[{WHITESPACE}]+$", "")
            texts = tf.strings.regex_replace(texts, f"[{WHITESPACE}]+▁?", " ")
        texts = tf.strings.regex_replace(texts, "^[^ ▁]", r" \0")
        return split_at_spaces(tf.strings.regex_replace(texts, "[ ▁]", " ▁"))
