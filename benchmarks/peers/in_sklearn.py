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

from benchmarks.peers.case import Case, Pairs, Peer
from rtezoo.models.classifiers.feature_fitting import SIMILARITY_SPREAD, new_regression
from rtezoo.text.english import FUNCTION_WORDS

Described = tuple[list[float], list[str]]

_APART = re.compile(r"n't\b|'(?:s|m|d|re|ve|ll)\b|\d+(?:[.,:]\d+)+|\.\.\.|--|[^\w\s]|_")


def peers(case: Case) -> dict[str, Peer]:
    """Its batches are raw pairs, and a step is a whole fit, at first to the case's example."""
    options = case.options
    fitted: list[Pipeline] = []

    def fit(pairs: Pairs, targets: np.ndarray) -> None:
        model = pipeline(len(pairs), options["c"], options["novelty"], options["stem"])
        fitted[:] = [model.fit(pairs, targets)]

    assert case.example.targets is not None
    fit(case.example.batches[0], case.example.targets[0])
    return {"scikit-learn": Peer(lambda pairs: fitted[0].predict_proba(pairs), fit)}


def pipeline(count: int, c: float, novelty: bool, stem: bool) -> Pipeline:
    """Returns a pipeline from (premise, hypothesis) pairs to labels, with rtezoo's solver."""
    similarities = make_pipeline(
        FunctionTransformer(lambda rows: np.array([row[0] for row in rows], np.float32)),
        StandardScaler(),
    )
    patterns = CountVectorizer(analyzer=lambda row: row[1], min_df=2, dtype=np.float32)
    return make_pipeline(
        FunctionTransformer(lambda pairs: [describe(p, h, novelty, stem) for p, h in pairs]),
        FeatureUnion(
            [("similarities", similarities), ("patterns", patterns)],
            transformer_weights={"similarities": SIMILARITY_SPREAD},
        ),
        new_regression(count).set_params(C=c),
    )


def describe(premise: str, hypothesis: str, novelty: bool, stem: bool) -> Described:
    """Returns a pair's similarities and its distinct patterns."""
    p, h = (_APART.sub(r" \g<0> ", t.lower()).split() or ["<empty>"] for t in (premise, hypothesis))
    p_keys, h_keys = ([*map(_stem, words)] if stem else words for words in (p, h))
    bleu, overlap, patterns, logs = [], [], [], 0.0
    for n in range(1, 5):
        p_grams, h_grams = _grams(p_keys, n), _grams(h_keys, n)
        left, right = Counter(p_grams), Counter(h_grams)
        matched = sum(min(times, left[key]) for key, times in right.items() if key in left)
        logs += math.log((matched + 1) / (len(h_grams) + 1))
        bleu.append(math.exp(min(0, 1 - len(p) / len(h)) + logs / n))
        if n > 2:
            continue
        # N-grams stand in the order in which they first occur, and are spelled as they last do.
        spelled = dict(zip(p_grams + h_grams, _grams(p, n) + _grams(h, n), strict=True))
        lefts, rights, shared = [], [], [0, 0]
        for key, words in spelled.items():
            text, content, both = (
                " ".join(words),
                _is_content(words[-1]),
                key in left and key in right,
            )
            shared[content] += both
            if key in right:
                patterns += [text, f"NEW {text}"] if novelty and not both else [text]
            if content and not (novelty and both):
                lefts += [text] * (key in left)
                rights += [text] * (key in right)
        patterns += [f"{a} VS {b}" for a in lefts[:64] for b in rights[:32]]
        if n == 1:
            contents = [sum(_is_content(spelled[key][0]) for key in side) for side in (left, right)]
            functions = len(left) - contents[0], len(right) - contents[1]
            totals = (len(left), len(right)), contents, functions
            for count, sizes in zip((sum(shared), shared[1], shared[0]), totals, strict=True):
                overlap += [count, count / max(1, min(sizes))]
        if n == 1 and novelty:
            added, dropped = len(rights), len(lefts)
            patterns += [
                f"{_capped(added, 6)} ADDED",
                f"{_capped(dropped, 8)} DROPPED",
                f"{_capped(added, 4)} ADDED, {_capped(dropped, 3)} DROPPED",
            ]
    return [*bleu, len(h) - len(p), *overlap], patterns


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
