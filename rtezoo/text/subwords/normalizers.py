"""The normalizers, each a function from `(texts,)` strings to strings."""

import functools
from collections.abc import Callable

import tensorflow as tf
import tensorflow_text
from tokenizers import normalizers as library

from rtezoo.text.subwords.characters import WHITESPACE, all_characters, character_class
from rtezoo.text.subwords.definition import unsupported
from rtezoo.text.subwords.precompiled import Precompiled
from rtezoo.text.subwords.strings import rewrite, split_characters

Normalizer = Callable[[tf.Tensor], tf.Tensor]

_NAMES = ["BertNormalizer", "Lowercase", "NFC", "Precompiled", "Replace", "Strip"]
_PATTERNS = {  # Those that `transformers` writes, in RE2's dialect.
    " {2,}": " {2,}",
    r"\s{2,}|[\n\r\t]": rf"[{WHITESPACE}]{{2,}}|[\n\r\t]",
}
_PRIVATE_PLANES = r"\x{f0000}-\x{ffffd}\x{100000}-\x{10fffd}"


def normalizers(step: dict) -> list[Normalizer]:
    """Builds the functions that make up one step of a file's normalizer."""
    match step:
        case {"type": "BertNormalizer", "lowercase": lowercase}:
            accents = lowercase if step["strip_accents"] is None else step["strip_accents"]
            return _bert(step["clean_text"], step["handle_chinese_chars"], accents, lowercase)
        case {"type": "Lowercase"}:
            return _bert(clean=False, chinese=False, accents=False, lowercase=True)
        case {"type": "NFC"}:
            return [lambda texts: tensorflow_text.normalize_utf8(texts, "NFC")]
        case {"type": "Precompiled", "precompiled_charsmap": charsmap} if charsmap:
            return [Precompiled(charsmap)]
        case {"type": "Strip"}:
            sides = {"strip_left": f"^[{WHITESPACE}]+", "strip_right": f"[{WHITESPACE}]+$"}
            return [_replace(pattern, "") for side, pattern in sides.items() if step[side]]
        case {"type": "Replace", "pattern": pattern, "content": content}:
            if text := pattern.get("String"):
                found = "".join(f"[{character_class(character)}]" for character in text)
            elif not (found := _PATTERNS.get(pattern.get("Regex"), "")):
                raise unsupported("Replace pattern", pattern, map(repr, _PATTERNS))
            return [_replace(found, content.replace("\\", r"\\"))]
    raise unsupported("normalizer", step["type"], _NAMES)


def _replace(pattern: str, replacement: str) -> Normalizer:
    return lambda texts: tf.strings.regex_replace(texts, pattern, replacement)


def _bert(clean: bool, chinese: bool, accents: bool, lowercase: bool) -> list[Normalizer]:
    dropped, set_apart, changes = _bert_rules(clean, chinese, accents, lowercase)
    functions = [_replace(f"[{dropped}]", "")] if dropped else []
    if set_apart:
        functions.append(_replace(f"[{set_apart}]", r" \0 "))
    if changes:
        codes, replacements = tf.constant(list(changes)), tf.constant(list(changes.values()))

        def change(characters: tf.Tensor) -> tf.Tensor:
            wanted = tf.strings.unicode_decode(characters, "UTF-8").values
            place = tf.searchsorted(codes[:-1], wanted)
            is_changed = tf.equal(tf.gather(codes, place), wanted)
            return tf.where(is_changed, tf.gather(replacements, place), characters)

        functions.append(lambda texts: rewrite(split_characters(texts), change))
    return functions


@functools.cache
def _bert_rules(
    clean: bool, chinese: bool, accents: bool, lowercase: bool
) -> tuple[str, str, dict[int, str]]:
    """Asks the library what becomes of each character.

    Returns:
        The class of those dropped, that of those only set apart, and the other changes by code.
    """
    characters = all_characters().replace("|", "")
    normalizer = library.BertNormalizer(clean, chinese, accents, lowercase)
    results = normalizer.normalize_str("|".join(characters)).split("|")
    dropped, set_apart, changes = [], [], {}
    for character, result in zip(characters, results, strict=True):
        if result == character:
            continue
        if not result:
            dropped.append(character)
        elif result == f" {character} ":
            set_apart.append(character)
        else:
            changes[ord(character)] = result
    return character_class(dropped) + _PRIVATE_PLANES * clean, character_class(set_apart), changes
