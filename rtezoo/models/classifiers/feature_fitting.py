"""Fits `feature_lr`'s weights with scikit-learn, which is slow to import and not needed later."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse
from sklearn.feature_selection import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from rtezoo.costs import chunks
from rtezoo.models.classifiers.features import SIMILARITIES, FeatureOptions, Features, extract
from rtezoo.models.protocols import Labelled
from rtezoo.threads import parallel_map

SIMILARITY_SPREAD = 0.3  # About that of a common indicator, so that one step size suits both.
_EM_ROUNDS = 3
_BATCH_CHARACTERS, _PAIR_CHARACTERS = 250_000, 16  # Some 2,000 pairs of sentences.
_BATCHES_IN_MEMORY = 10  # The patterns of more are extracted again to be named.


class Design(NamedTuple):
    """The training pairs' similarities, their sparse indicators of patterns, and those patterns."""

    similarities: np.ndarray
    indicators: Any
    patterns: tuple[str, ...]


class Coefficients(NamedTuple):
    """The weights of the raw similarities, the bias, and the weights of the patterns."""

    kernel: np.ndarray
    bias: np.ndarray
    patterns: np.ndarray


def regularization_path(
    design: Design, train: Labelled, class_weights: np.ndarray, grid: Iterable[float]
) -> Iterator[tuple[float, Coefficients]]:
    """Yields each C of `grid` with its fit."""
    scaler = StandardScaler().fit(design.similarities)
    scaler.scale_ /= SIMILARITY_SPREAD
    x = sparse.hstack([scaler.transform(design.similarities), design.indicators], "csr", np.float32)
    regression, largest = new_regression(len(train.targets)), class_weights.max()
    for c in grid:
        # SAG's step is safe only for weights up to 1. Scaling C keeps the objective.
        regression.set_params(C=c * largest)
        _fit(regression, x, train.accepted(), class_weights[train.targets] / largest)
        yield c, _coefficients(regression, scaler)


def _fit(regression: LogisticRegression, design: Any, accepted: np.ndarray, weights: Any) -> None:
    """A pair with two right labels is shared between them as the last fit would, in rounds of EM.

    That lowers −log(p_neutral + p_contradiction), the loss that the networks have for such a pair.
    """
    rows, targets = accepted.nonzero()
    if len(rows) == len(accepted):
        regression.fit(design, targets, weights)
        return
    for _ in range(_EM_ROUNDS):
        is_fitted = hasattr(regression, "coef_")
        shares = accepted * (regression.predict_proba(design) + 1e-12 if is_fitted else 1.0)
        shares /= shares.sum(axis=1, keepdims=True)
        regression.fit(design[rows], targets, weights[rows] * shares[rows, targets])


def accuracy(probabilities: np.ndarray, dev: Labelled) -> float:
    """A two-way pair is right if its labels have over half of the probability."""
    accepted = dev.accepted()
    is_two_way = dev.two_way | (accepted.sum(axis=1) > 1)
    is_first = accepted[np.arange(len(accepted)), probabilities.argmax(axis=1)]
    return float(np.where(is_two_way, (probabilities * accepted).sum(1) > 0.5, is_first).mean())


def _coefficients(regression: LogisticRegression, scaler: StandardScaler) -> Coefficients:
    """Takes scikit-learn's weights, with the standardisation folded into them."""
    weights, bias = regression.coef_.T, regression.intercept_
    if len(bias) == 1:  # Of two labels, scikit-learn fits one logit, that of the second.
        weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    kernel = weights[:SIMILARITIES] / scaler.scale_[:, None]
    return Coefficients(kernel, bias - scaler.mean_ @ kernel, weights[SIMILARITIES:])


def new_regression(pairs: int) -> LogisticRegression:
    """SAG is several times as fast as L-BFGS here. Each fit starts from the last one's answer."""
    tolerance = min(5e-3, pairs * 1e-7)  # A pass over little data is cheap, and gains little.
    return LogisticRegression(solver="sag", tol=tolerance, max_iter=10_000, warm_start=True)


def in_batches(function: Callable[..., Features], pairs: Labelled) -> Iterator[Features]:
    """Runs eagerly: on some thousands of pairs, tracing would take longer than the work."""
    texts = tf.constant(pairs.texts, tf.string)

    def call(rows: slice) -> Features:
        return function(tf.gather(texts, pairs.first[rows]), tf.gather(texts, pairs.second[rows]))

    return parallel_map(call, _batch_rows(pairs))


def _batch_rows(pairs: Labelled) -> list[slice]:
    sizes = np.fromiter(map(len, pairs.texts), int)
    return chunks(sizes[pairs.first] + sizes[pairs.second] + _PAIR_CHARACTERS, _BATCH_CHARACTERS)


def design_matrix(train: Labelled, options: FeatureOptions, min_count: int, most: int) -> Design:
    """Keeps the patterns that `min_count` pairs have or, of those, the `most` best by χ².

    Most patterns occur once, so they are counted by 63-bit hash and only the kept ones are named.
    """
    found = functools.partial(in_batches, functools.partial(extract, options=options), train)
    parts = _batch_rows(train)
    held = list(found()) if len(parts) <= _BATCHES_IN_MEMORY else None
    similarities, hashes, rows = [], [], []
    for part, batch in zip(parts, held or found(), strict=True):
        similarities.append(batch.similarities.numpy())
        hashes.append(tf.strings.to_hash_bucket_fast(batch.patterns, 2**63 - 1).numpy())
        rows.append(batch.rows.numpy() + part.start)
    _, column, counts = (part.numpy() for part in tf.unique_with_counts(np.concatenate(hashes)))
    indicators = sparse.csc_array(
        (np.ones(len(column), np.float32), (np.concatenate(rows), column)),
        shape=(len(train.targets), len(counts)),
    )
    kept = np.flatnonzero(counts >= min_count)
    if len(kept) > most:
        scores, _ = chi2(indicators[:, kept], train.targets)
        kept = kept[np.sort(np.argsort(-scores, kind="stable")[:most])]

    # Columns are numbered in order of first occurrence, so `kept`'s names come in its order.
    wanted = np.zeros(len(column), bool)
    wanted[np.searchsorted(np.maximum.accumulate(column), kept)] = True
    masks = np.split(wanted, np.cumsum([len(part) for part in hashes])[:-1])
    batches = zip(held or found(), masks, strict=True)
    names = [tf.gather(batch.patterns, np.flatnonzero(mask)).numpy() for batch, mask in batches]
    patterns = tuple(name.decode() for part in names for name in part)
    return Design(np.concatenate(similarities), indicators[:, kept].tocsr(), patterns)
