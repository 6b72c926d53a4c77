"""Which words a model knows, and their ids."""

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from rtezoo.config import EMPTY
from rtezoo.costs import chunks
from rtezoo.text.tokenizer import as_tensor, fold, text_spec, tokenize
from rtezoo.threads import parallel_map

_HASHES = 2**30
_CHUNK_CHARACTERS, _TEXT_CHARACTERS = 1_500_000, 16  # Some 20,000 sentences.


class Vocabulary:
    """Maps strings to int32 ids inside the graph.

    A known string's id is its place in `words`. Any other gets a hash above those, so two unknown
    words still have equal ids only if they are equal (but for a chance of one in a billion).

    A word with ß is listed only where the word vectors tell it from its spelling with ss. Any other
    is read as that spelling.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.size = len(words)
        self.has_eszett = "ß" in "".join(words)
        self.tables = []  # What an export must hold on to.
        if words:
            with tf.init_scope():
                entries = tf.lookup.KeyValueTensorInitializer(
                    tf.constant(words), tf.range(len(words), dtype=tf.int64)
                )
                self.tables.append(tf.lookup.StaticHashTable(entries, default_value=-1))

    def __call__(self, tokens: tf.Tensor) -> tf.Tensor:
        if self.has_eszett:
            is_listed = self.tables[0].lookup(tokens) >= 0
            tokens = tf.where(is_listed, tokens, tf.strings.regex_replace(tokens, "ß", "ss"))
        ids = self.size + tf.strings.to_hash_bucket_fast(tokens, _HASHES)
        for table in self.tables:
            found = table.lookup(tokens)
            ids = tf.where(found >= 0, found, ids)
        return tf.cast(ids, tf.int32)


def count_words(texts: Sequence[str]) -> collections.Counter[str]:
    """Counts the tokens of `texts`."""
    counts: collections.Counter[str] = collections.Counter()
    for words, _, times, _ in in_chunks(_distinct_tokens, texts):
        counts.update(
            dict(zip(map(bytes.decode, words.numpy()), times.numpy().tolist(), strict=True))
        )
    del counts[EMPTY]
    return counts


def split_words(texts: Sequence[str]) -> Iterator[list[str]]:
    """Yields the tokens of each text."""
    for distinct, index, _, lengths in in_chunks(_distinct_tokens, texts):
        words = np.array([word.decode() for word in distinct.numpy()], object)[index.numpy()]
        yield from (text.tolist() for text in np.split(words, np.cumsum(lengths)[:-1]))


def in_chunks(function: Callable[[tf.Tensor], Any], texts: Sequence[str]) -> Iterator[Any]:
    """Yields what a graph function makes of each chunk of `texts`, working on several at once."""
    parts = chunks(np.fromiter(map(len, texts), int) + _TEXT_CHARACTERS, _CHUNK_CHARACTERS)
    if len(parts) <= 1:  # Tracing would take longer.
        return map(function, [as_tensor(texts)] if parts else [])
    traced = tf.function(function, autograph=False).get_concrete_function(text_spec())
    return parallel_map(lambda part: traced(as_tensor(texts[part])), parts)


def _distinct_tokens(texts: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Returns the words, each token's word, each word's count, and each text's length."""
    tokens, lengths = tokenize(texts, truncate=True)
    return *tf.unique_with_counts(tokens), lengths


def folded(words: Sequence[str], keep_eszett: bool = False) -> list[str]:
    """Returns each word as the tokenizer would spell it."""
    return [word.decode() for word in fold(as_tensor(words), keep_eszett).numpy()]


def without_eszett(word: str) -> str:
    """Finishes the folding of a word that has kept its ß."""
    return word.replace("ß", "ss")
