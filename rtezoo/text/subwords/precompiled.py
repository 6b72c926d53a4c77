"""SentencePiece's compiled normalisation rules, applied as the `tokenizers` library does."""

import base64

import numpy as np
import tensorflow as tf

from rtezoo.text.subwords.strings import from_ragged

_KEY_BYTES = 5  # The library looks a longer grapheme up character by character.


class Precompiled:
    """Replaces each grapheme by the rule for its shortest prefix that has one."""

    def __init__(self, charsmap: str) -> None:
        blob = base64.b64decode(charsmap)
        size = int.from_bytes(blob[:4], "little")
        units = np.frombuffer(blob[4 : 4 + size], "<u4").astype(np.int64)
        self._units = tf.constant(units)
        replacements = blob[4 + size :].split(b"\0")
        self._replacements = tf.constant(replacements)
        self._ends = tf.constant(np.cumsum([len(text) + 1 for text in replacements]))

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        characters = from_ragged(tf.strings.unicode_split(texts, "UTF-8"))
        distinct, index = tf.unique(characters.values)
        found, replaced = self._look_up(distinct)
        parts = tf.gather(tf.where(found, replaced, distinct), index)
        return tf.strings.unsorted_segment_join(parts, characters.rows, tf.size(texts))

    def _look_up(self, keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        def unit(node: tf.Tensor) -> tf.Tensor:
            return tf.gather(self._units, tf.minimum(node, self._units.shape[0] - 1))

        def offset(unit: tf.Tensor) -> tf.Tensor:
            return unit // 1024 * (1 + 255 * (unit // 512 % 2))

        data = tf.cast(tf.io.decode_raw(keys, tf.uint8, fixed_length=_KEY_BYTES), tf.int64)
        node = offset(self._units[0]) + tf.zeros_like(data[:, 0])
        alive, place = node >= 0, -tf.ones_like(node)
        for byte in tf.unstack(data, _KEY_BYTES, axis=1):
            node = tf.bitwise.bitwise_xor(node, byte)
            here = unit(node)
            alive &= (byte > 0) & tf.equal(here % 256, byte) & (here < 2**31) & (place < 0)
            node = tf.bitwise.bitwise_xor(node, offset(here))
            place = tf.where(alive & (here % 512 >= 256), unit(node) % 2**31, place)
        return place >= 0, tf.gather(
            self._replacements, tf.searchsorted(self._ends, place, "right")
        )
