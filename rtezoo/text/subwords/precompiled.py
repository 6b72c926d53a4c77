"""SentencePiece's compiled normalisation rules, applied as the `tokenizers` library applies them.

SentencePiece itself takes the longest rule that fits, wherever it starts. The library goes by
graphemes and takes the shortest, so the two disagree on many a combining mark.
"""

import base64
import functools

import numpy as np
import regex
import tensorflow as tf

from rtezoo.text.subwords.characters import all_characters, character_class
from rtezoo.text.subwords.strings import rewrite, split_around, split_characters

_KEY_BYTES = 5  # A longer grapheme is looked up character by character.


class Precompiled:
    """Replaces each grapheme by the rule for its shortest prefix that has one.

    The rules are a darts-clone trie, after its size in bytes, and then the replacements, each
    ended by a NUL. A leaf of the trie holds the place of its replacement.
    """

    def __init__(self, charsmap: str) -> None:
        blob = base64.b64decode(charsmap)
        size = int.from_bytes(blob[:4], "little")
        units = np.frombuffer(blob[4 : 4 + size], "<u4")
        replacements = blob[4 + size :].split(b"\0")
        self._units = tf.constant(units.view(np.int32))
        self._replacements = tf.constant(replacements)
        self._ends = tf.constant(np.cumsum([len(text) + 1 for text in replacements]), tf.int32)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        return rewrite(split_around(texts, _grapheme_pattern()), self._normalize_graphemes)

    def _normalize_graphemes(self, graphemes: tf.Tensor) -> tf.Tensor:
        apart = rewrite(split_characters(graphemes), lambda keys: self._look_up(keys, keys))
        is_short = tf.strings.length(graphemes) <= _KEY_BYTES
        return self._look_up(tf.where(is_short, graphemes, ""), apart)

    def _look_up(self, keys: tf.Tensor, defaults: tf.Tensor) -> tf.Tensor:
        """Walks the trie, a byte a step, for all keys at once."""
        bits = tf.bitwise

        def unit(node: tf.Tensor) -> tf.Tensor:  # A walk that has failed may point anywhere.
            return tf.gather(self._units, tf.clip_by_value(node, 0, self._units.shape[0] - 1))

        def children(node: tf.Tensor) -> tf.Tensor:
            shift = bits.bitwise_and(unit(node), 512) // 64
            offset = bits.bitwise_and(bits.right_shift(unit(node), 10), 2**22 - 1)
            return bits.bitwise_xor(node, bits.left_shift(offset, shift))

        data = tf.cast(tf.io.decode_raw(keys, tf.uint8, fixed_length=_KEY_BYTES), tf.int32)
        base, place, walking = children(tf.constant(0)), tf.constant(-1), tf.constant(True)
        for byte in tf.unstack(data, _KEY_BYTES, axis=1):
            node = bits.bitwise_xor(base, byte)
            here, base = unit(node), children(node)
            walking &= (place < 0) & (byte > 0) & (here >= 0) & tf.equal(here % 256, byte)
            has_leaf = here % 512 >= 256
            place = tf.where(walking & has_leaf, bits.bitwise_and(unit(base), 2**31 - 1), place)
        found = tf.gather(self._replacements, tf.searchsorted(self._ends, place, "right"))
        return tf.where(place >= 0, found, defaults)


@functools.cache
def _grapheme_pattern() -> str:
    """Returns the extended grapheme cluster of Unicode's annex 29, whose classes RE2 lacks."""

    def having(*properties: str) -> str:
        either = "".join(rf"\p{{{name}}}" for name in properties)
        return character_class(regex.findall(f"[{either}]+", all_characters()))

    control = having("GCB=Control", "GCB=CR", "GCB=LF")
    prepend, extend, lead, vowel, trail, lv, lvt, flag = (
        f"[{having(f'GCB={name}')}]"
        for name in ("Prepend", "Extend", "L", "V", "T", "LV", "LVT", "Regional_Indicator")
    )
    picture, consonant, linker = (
        f"[{having(name)}]" for name in ("Extended_Pictographic", "InCB=Consonant", "InCB=Linker")
    )
    inside = f"[{having('InCB=Extend', 'InCB=Linker')}]*"
    cores = [
        f"{lead}*(?:{vowel}+|{lv}{vowel}*|{lvt}){trail}*|{lead}+|{trail}+",
        flag + flag,
        rf"{picture}(?:{extend}*\x{{200d}}{picture})*",
        f"{consonant}(?:{inside}{linker}{inside}{consonant})+",
        f"[^{control}]",
    ]
    marks = having("GCB=Extend", "GCB=ZWJ", "GCB=SpacingMark")
    return rf"\r\n|[{control}]|{prepend}*(?:{'|'.join(cores)})[{marks}]*"
