"""`feature_lr` as a scikit-learn pipeline, with its features in plain Python.

The tests use `describe` as an independent statement of those features.
"""

import functools
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from rtezoo.models.feature_lr import SIMILARITY_SPREAD, new_regression
from rtezoo.text.english import FUNCTION_WORDS

Described = tuple[list[float], list[str]]

_APART = re.compile(r"n't\b|'(?:s|m|d|re|ve|ll)\b|\d+(?:[.,:]\d+)+|\.\.\.|--|[^\w\s]|_")


def pipeline(count: int, c: float, novelty: bool, stem: bool) -> Pipeline:
    """Returns a pipeline from (premise, hypothesis) pairs to labels, with rtezoo's solver."""
    similarities = make_pipeline(
        FunctionTransformer(lambda rows: np.array([row[0] for row in rows], np.float32)),
        StandardScaler(),
    )
    patterns = CountVectorizer(analyzer=lambda row: row[1], min_df=2, dtype=np.float32)
    return make_pipeline(
        FunctionTransformer(lambda pairs: [describe(*pair, novelty, stem) for pair in pairs]),
        FeatureUnion(
            [("similarities", similarities), ("patterns", patterns)],
            transformer_weights={"similarities": SIMILARITY_SPREAD},
        ),
        new_regression(count).set_params(C=c),
    )


def describe(premise: str, hypothesis: str, novelty: bool, stem: bool) -> Described:
    """Returns a pair's similarities and its distinct patterns."""
    p, h = (_APART.sub(r" \g<0> ", t.lower()).split() or ["<empty>"] for t in (premise, hypothesis))
    p_keys, h_keys = ([_stem(word) for word in words] if stem else words for words in (p, h))
    counts = [(Counter(_grams(p_keys, n)), Counter(_grams(h_keys, n))) for n in range(1, 5)]

    similarities, logs = [], 0.0
    for n, (left, right) in enumerate(counts, 1):
        logs += math.log(((left & right).total() + 1) / (right.total() + 1))
        similarities.append(math.exp(min(0, 1 - len(p) / len(h)) + logs / n))
    similarities.append(len(h) - len(p))

    patterns = []
    for n in (1, 2):
        # An n-gram is spelled as it first stands in the pair.
        first = [
            *zip(_grams(p_keys, n) + _grams(h_keys, n), _grams(p, n) + _grams(h, n), strict=True)
        ]
        text = {key: " ".join(words) for key, words in reversed(first)}
        content = {key for key, words in dict(reversed(first)).items() if _is_content(words[-1])}
        lefts, rights = (set(side) for side in counts[n - 1])
        patterns += [text[key] for key in rights]
        if n == 1:
            for tag in (set(text), content, set(text) - content):
                shared = len(lefts & rights & tag)
                similarities += [shared, shared / max(1, min(len(lefts & tag), len(rights & tag)))]
        if novelty:
            lefts, rights = lefts - rights, rights - lefts
            patterns += [f"NEW {text[key]}" for key in rights]
        lefts, rights = lefts & content, rights & content
        patterns += [f"{text[a]} VS {text[b]}" for a in lefts for b in rights]
        if novelty and n == 1:
            added, dropped = len(rights), len(lefts)
            patterns += [
                f"{_capped(added, 6)} ADDED",
                f"{_capped(dropped, 8)} DROPPED",
                f"{_capped(added, 4)} ADDED, {_capped(dropped, 3)} DROPPED",
            ]
    return similarities, patterns


def _grams(words: Sequence[str], n: int) -> list[Any]:
    return list(zip(*(words[k:] for k in range(n)), strict=False))


def _capped(count: int, most: int) -> str:
    return str(count) if count < most else f"{most}+"


@functools.cache
def _is_content(word: str) -> bool:
    return word not in FUNCTION_WORDS and any(map(str.isalnum, word))


@functools.cache
def _stem(word: str) -> str:
    word = re.sub(r"^([a-z]{3,}?)(?:ing|ed|es|s|e)$", r"\1", word)
    return re.sub(r"([bdglmnpst])\1$", r"\1", word)
