"""The normalizers, each a function from `(texts,)` strings to strings."""

import functools
from collections.abc import Callable

import tensorflow as tf
import tensorflow_text

from rtezoo.text.subwords.definition import unsupported
from rtezoo.text.subwords.precompiled import Precompiled
from rtezoo.text.subwords.strings import WHITESPACE

Normalizer = Callable[[tf.Tensor], tf.Tensor]


def normalizer(step: dict) -> Normalizer:
    """Builds one step of a file's normalizer."""
    match step:
        case {"type": "BertNormalizer"}:
            return functools.partial(_bert, step)
        case {"type": "Precompiled"}:
            return Precompiled(step["precompiled_charsmap"])
        case {"type": "Strip"}:
            sides = {"strip_left": f"^[{WHITESPACE}]+", "strip_right": f"[{WHITESPACE}]+$"}
            return _replace("|".join(sides[side] for side in sides if step[side]), "")
        case {"type": "Replace", "pattern": {"Regex": " {2,}"}}:
            return _replace(" {2,}", step["content"])
    raise unsupported("normalizer", step["type"], ["BertNormalizer", "Precompiled", "Strip"])


def _replace(pattern: str, content: str) -> Normalizer:
    return lambda texts: tf.strings.regex_replace(texts, pattern, content.replace("\\", r"\\"))


def _bert(step: dict, texts: tf.Tensor) -> tf.Tensor:
    if step["clean_text"]:
        texts = tf.strings.regex_replace(texts, r"[^\P{C}\t\n\r]|\x{fffd}", "")
    if step["handle_chinese_chars"]:
        texts = tf.strings.regex_replace(texts, r"\p{Han}", r" \0 ")
    if step["lowercase"] if step["strip_accents"] is None else step["strip_accents"]:
        texts = tf.strings.regex_replace(
            tensorflow_text.normalize_utf8(texts, "NFD"), r"\p{Mn}", ""
        )
    return tf.strings.lower(texts, "utf-8") if step["lowercase"] else texts
