"""Unigram with Metaspace, the tokenizer of DeBERTa-v3 and XLM-R.

SentencePiece's op cannot serve here. It sums scores in float32 and the `tokenizers` library in
float64, so the two split words such as `follow....` and `1,0000000000` differently.
"""

import json

import numpy as np
import tensorflow as tf
import tokenizers

from rtezoo.ops.loops import Tensors, loop
from rtezoo.ops.scan import Packing
from rtezoo.ops.sequences import Sequences
from rtezoo.text.subwords.characters import WHITESPACE
from rtezoo.text.subwords.definition import require, require_steps, unsupported
from rtezoo.text.subwords.strings import id_table, split_at_spaces, split_characters

_UNKNOWN_PENALTY = 10.0  # A character that is no piece scores this much below the rarest piece.


class Unigram:
    """Starts a word at each space, and splits it into the pieces whose scores sum highest."""

    def __init__(self, model: dict, pre_tokenizers: list[dict]) -> None:
        require_steps(model, pre_tokenizers, "Metaspace", "WhitespaceSplit + Metaspace")
        usual = {"replacement": "▁", "prepend_scheme": "always", "add_prefix_space": True}
        require(pre_tokenizers[-1], split=True, **usual)
        require(model, byte_fallback=False)
        if model["unk_id"] is None:
            raise unsupported("Unigram option", "unk_id=None", ["an unknown token"])
        self._splits_whitespace = len(pre_tokenizers) == 2
        self._unknown = model["unk_id"]
        ids = {piece: place for place, (piece, _) in enumerate(model["vocab"])}
        scores = _as_the_library_reads([score for _, score in model["vocab"]])
        self._size, self._longest = len(scores), max(map(len, ids))
        self._scores = tf.constant(np.append(scores, -np.inf))
        self._unknown_score = scores.min() - _UNKNOWN_PENALTY
        self.tables = [id_table(ids, missing=self._size)]

    def words(self, texts: tf.Tensor) -> Sequences:
        if self._splits_whitespace:
            texts = tf.strings.regex_replace(texts, f"[{WHITESPACE}]+$", "")
            texts = tf.strings.regex_replace(texts, f"[{WHITESPACE}]+▁?", " ")
        texts = tf.strings.regex_replace(texts, "^[^ ▁]", r" \0")
        return split_at_spaces(tf.strings.regex_replace(texts, "[ ▁]", " ▁"))

    def pieces(self, words: tf.Tensor) -> Sequences:
        characters = split_characters(words)
        sizes, ids = self._last_pieces(characters)
        ids = tf.where(ids < self._size, ids, self._unknown)
        pieces = characters.like(ids).keep(_on_best_path(characters.like(sizes)))
        is_unknown = tf.equal(pieces.values, self._unknown)
        follows_unknown = tf.concat([[False], is_unknown], 0)[:-1] & (pieces.positions > 0)
        return pieces.keep(~(is_unknown & follows_unknown))

    def _last_pieces(self, characters: Sequences) -> list[tf.Tensor]:
        """Viterbi's forward pass, a character a step, over all the words that are that long.

        Returns:
            For each character, the size and id of the piece that ends the best split up to it.
        """
        packing, width = Packing.of(characters), self._longest
        starts = tf.gather(characters.starts, packing.order)
        floor = tf.constant([-np.inf] * (width - 1) + [self._unknown_score], tf.float64)

        def step(t: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
            # A column is a place where a piece may start, earliest first, which wins a tie. It
            # holds the text from there on, and the best score of the text before it.
            count = packing.sizes[t]
            tails, before = (part[:count] for part in state)
            tails += tf.gather(characters.values, starts[:count] + t)[:, None]
            ids = self.tables[0].lookup(tails)
            totals = before + tf.maximum(tf.gather(self._scores, ids), floor)
            column = tf.argmax(totals, 1, tf.int32)
            tails = tf.pad(tails[:, 1:], [[0, 0], [0, 1]], constant_values="")
            before = tf.concat([before[:, 1:], tf.reduce_max(totals, 1, keepdims=True)], 1)
            return [tails, before], [width - column, tf.gather(ids, column, batch_dims=1)]

        nothing_yet = tf.constant([[-np.inf] * (width - 1) + [0]], tf.float64)
        state = [tf.tile(row, [tf.size(starts), 1]) for row in ([[""] * width], nothing_yet)]
        _, records = loop(step, state, tf.size(packing.sizes))
        return [tf.cast(tf.gather(record.joined(), packing.slots), tf.int32) for record in records]


def _on_best_path(sizes: Sequences) -> tf.Tensor:
    """Marks where pieces end, going back from each word's end in jumps that double."""
    count = tf.size(sizes.values)
    ends = tf.cast(tf.equal(sizes.positions + 1, sizes.spread(sizes.lengths)), tf.int32)
    places = tf.range(count)
    back = tf.where(sizes.values > sizes.positions, places, places - sizes.values)

    def jump(reach: tf.Tensor, ends: tf.Tensor, back: tf.Tensor) -> tuple[tf.Tensor, ...]:
        return 2 * reach, tf.tensor_scatter_nd_max(ends, back[:, None], ends), tf.gather(back, back)

    longest = tf.reduce_max(sizes.lengths)
    return tf.while_loop(lambda reach, *_: reach < longest, jump, (1, ends, back))[1] > 0


def _as_the_library_reads(scores: list[float]) -> np.ndarray:
    """The library's JSON parser misses the last bit of many a score, and that decides ties."""
    distinct, index = np.unique(scores, return_inverse=True)
    model = {"type": "Unigram", "vocab": [("", score) for score in distinct.tolist()]}
    written = tokenizers.Tokenizer.from_str(json.dumps({"model": model})).to_str()
    return np.array([score for _, score in json.loads(written)["model"]["vocab"]])[index]
