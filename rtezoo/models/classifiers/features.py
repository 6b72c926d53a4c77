"""The features of `feature_lr`, as graph ops that serve both its fitting and its SavedModel.

A pattern is a readable string. Text is case-folded, so the capitals are never words:

    is sleeping          the hypothesis holds this word or bigram
    NEW sleeping         ... and the premise does not
    runs VS sleeps       a word or bigram of the premise, and one of the hypothesis
    2 ADDED, 3+ DROPPED  how many content words only the hypothesis has, and only the premise
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import tensorflow as tf

from rtezoo import config
from rtezoo.config import option
from rtezoo.errors import ConfigError
from rtezoo.ops.sequences import Sequences
from rtezoo.text.english import FUNCTION_WORDS
from rtezoo.text.tokenizer import tokenize

BLEU_ORDER = 4
CROSSED = 64, 32  # The most n-grams of each side that are crossed: long pairs stay bounded.
SIMILARITIES = BLEU_ORDER + 1 + 2 * 3


@dataclass(frozen=True)
class FeatureOptions(config.TextOptions):
    similarity: bool = option(True, "Use BLEU, the difference in length, and word overlap.")
    hypothesis_patterns: bool = option(True, "Use the hypothesis's words and bigrams.")
    cross_unigrams: bool = option(True, "Use pairs of a premise word and a hypothesis word.")
    cross_bigrams: bool = option(True, "Use pairs of a premise bigram and a hypothesis bigram.")
    novelty: bool = option(
        False, "Mark and count what the sentences do not share, and cross only that."
    )
    stem: bool = option(False, "Count English words that differ only in their ending as shared.")

    def __post_init__(self) -> None:
        super().__post_init__()
        kinds = self.similarity, self.hypothesis_patterns, self.cross_unigrams, self.cross_bigrams
        if not any(kinds):
            raise ConfigError("All four kinds of feature are switched off. Leave one on.")


class Features(NamedTuple):
    """`similarities` is `(pairs, SIMILARITIES)`. `patterns[i]` is found in pair `rows[i]`."""

    similarities: tf.Tensor
    patterns: tf.Tensor
    rows: tf.Tensor


class Grams(NamedTuple):
    """The distinct n-grams of each pair, pair by pair.

    Attributes:
        pair: Whose n-gram it is.
        end: The token at which it last ends, so in the hypothesis if that holds it.
        premise, hypothesis: How often each sentence holds it.
    """

    pair: tf.Tensor
    end: tf.Tensor
    premise: tf.Tensor
    hypothesis: tf.Tensor


def extract(premise: tf.Tensor, hypothesis: tf.Tensor, options: FeatureOptions) -> Features:
    """Returns the features of pairs of raw texts."""
    count = tf.size(premise)
    texts = tf.reshape(tf.stack([premise, hypothesis], axis=1), [-1])
    tokens = Sequences(*tokenize(texts, options.truncate))
    words, word_of = tf.unique(tokens.values)
    content = tf.gather(_is_content_word(words), word_of)
    if options.stem:
        word_of = tf.gather(tf.unique(stem(words)).idx, word_of)
    grams = _count_grams(tokens.like(word_of))

    found = [(tf.zeros([0], tf.string), tf.zeros([0], tf.int32))]
    for n, crossed in enumerate([options.cross_unigrams, options.cross_bigrams], 1):
        pair, end, in_premise, in_hypothesis = grams[n - 1]
        text = tf.strings.join(
            [tf.gather(tokens.values, end - back) for back in range(n)][::-1], " "
        )
        left, right = in_premise > 0, in_hypothesis > 0
        if options.hypothesis_patterns:
            found.append(_where(right, text, pair))
        if options.novelty:
            left, right = left & ~right, right & ~left
            if options.hypothesis_patterns:
                new, rows = _where(right, text, pair)
                found.append(("NEW " + new, rows))
        if crossed:
            tagged = tf.gather(content, end)
            lefts, rights = _where(left & tagged, text, pair), _where(right & tagged, text, pair)
            found.append(_cross(lefts, rights, count))

    similarities = tf.zeros([count, SIMILARITIES])
    if options.similarity:
        tagged = tf.gather(content, grams[0].end)
        similarities = _similarities(grams, tagged, count)
        if options.novelty:
            found += [(names, tf.range(count)) for names in _unshared(grams[0], tagged, count)]
    return Features(similarities, *(tf.concat(part, 0) for part in zip(*found, strict=True)))


def _count_grams(ids: Sequences) -> list[Grams]:
    """Counts 1- to 4-grams. Rows 2i and 2i + 1 of `ids` are the sentences of pair i."""
    rows, places = ids.rows, tf.range(tf.size(ids.values))
    base = tf.size(places, tf.int64) + 1
    before, grams = rows // 2, []  # A 0-gram is told apart only by its pair.
    for n in range(1, BLEU_ORDER + 1):
        keys = tf.cast(before, tf.int64) * base + tf.cast(ids.values, tf.int64)
        whole = ids.positions >= n - 1
        distinct, gram = tf.unique(tf.where(whole, keys, -1))
        size = tf.size(distinct)
        end = tf.math.unsorted_segment_max(places, gram, size)
        times = tf.math.unsorted_segment_sum(
            tf.cast(whole, tf.float32), 2 * gram + rows % 2, 2 * size
        )
        grams.append(Grams(tf.gather(rows, end) // 2, end, times[::2], times[1::2]))
        before = tf.roll(gram, 1, axis=0)
    return [Grams(*_where(g.premise + g.hypothesis > 0, *g)) for g in grams]


def _similarities(grams: list[Grams], content: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    def per_pair(of: Grams, *columns: tf.Tensor) -> list[tf.Tensor]:
        totals = tf.math.unsorted_segment_sum(tf.stack(columns, axis=1), of.pair, count)
        return tf.unstack(totals, len(columns), axis=1)

    words = grams[0]
    premise_length, hypothesis_length = per_pair(words, words.premise, words.hypothesis)
    log_brevity = tf.minimum(0.0, 1 - premise_length / hypothesis_length)
    features, log_precisions = [], 0.0
    for n, gram in enumerate(grams, 1):
        matched, total = per_pair(gram, tf.minimum(gram.premise, gram.hypothesis), gram.hypothesis)
        log_precisions += tf.math.log((matched + 1) / (total + 1))
        features.append(tf.exp(log_brevity + log_precisions / n))
    features.append(hypothesis_length - premise_length)
    for tag in (tf.ones_like(content), content, ~content):
        left, right = (
            tf.cast(tag & (n > 0), tf.float32) for n in (words.premise, words.hypothesis)
        )
        shared, left, right = per_pair(words, left * right, left, right)
        features += [shared, tf.math.divide_no_nan(shared, tf.minimum(left, right))]
    return tf.stack(features, axis=1)


def _unshared(words: Grams, content: tf.Tensor, count: tf.Tensor) -> list[tf.Tensor]:
    """Names each pair's counts of unshared content words. Their effect is far from linear."""

    def named(lacking: tf.Tensor, most: int, verb: str) -> tf.Tensor:
        unshared = tf.cast(content & (lacking == 0), tf.int32)
        number = tf.math.unsorted_segment_sum(unshared, words.pair, count)
        names = [*(f"{n} {verb}" for n in range(most)), f"{most}+ {verb}"]
        return tf.gather(names, tf.minimum(number, most))

    both = named(words.premise, 4, "ADDED") + ", " + named(words.hypothesis, 3, "DROPPED")
    return [named(words.premise, 6, "ADDED"), named(words.hypothesis, 8, "DROPPED"), both]


def _cross(
    lefts: Sequence[tf.Tensor], rights: Sequence[tf.Tensor], count: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Joins each left string to each right one in its row. A side is (strings, sorted rows)."""
    left, left_rows = _leading(CROSSED[0], *lefts)
    right, right_rows = _leading(CROSSED[1], *rights)
    per_row = tf.math.unsorted_segment_sum(tf.ones_like(right_rows), right_rows, count)
    partners = Sequences(right, per_row).take(left_rows)
    joined = tf.strings.join([partners.spread(left), partners.values], " VS ")
    return joined, partners.spread(left_rows)


def _leading(most: int, texts: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Keeps the first `most` texts of each row."""
    earlier = tf.concat([tf.fill([most], -1), rows], 0)[: tf.size(rows)]
    return _where(earlier != rows, texts, rows)


def _where(mask: tf.Tensor, *columns: tf.Tensor) -> tuple[tf.Tensor, ...]:
    places = tf.where(mask)[:, 0]
    return tuple(tf.gather(column, places) for column in columns)


def _is_content_word(words: tf.Tensor) -> tf.Tensor:
    """`english.is_content_word`, inside a graph."""
    return ~tf.strings.regex_full_match(words, "|".join([*sorted(FUNCTION_WORDS), r"[^\pL\pN]+"]))


def stem(words: tf.Tensor) -> tf.Tensor:
    """Drops inflections, so that runs and running, or ride and rides, are spelled alike."""
    words = tf.strings.regex_replace(words, r"^([a-z]{3,}?)(?:ing|ed|es|s|e)$", r"\1")
    doubled = r"(?:(b)b|(d)d|(g)g|(l)l|(m)m|(n)n|(p)p|(s)s|(t)t)$"
    return tf.strings.regex_replace(words, doubled, r"\1\2\3\4\5\6\7\8\9")
