"""Logistic regression on lexical features, after Bowman et al. (2015): logits = W φ + b."""

import dataclasses
import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from rtezoo import config
from rtezoo.config import option
from rtezoo.layers.base import dense
from rtezoo.models.base import Labelled, PairModel, Spec
from rtezoo.models.evidence import Evidence, Grid
from rtezoo.models.features import SIMILARITIES, FeatureOptions, Features, extract
from rtezoo.text.vocabulary import Vocabulary
from rtezoo.threads import LANES, untuned

C_GRID = (0.03, 0.1, 0.3, 1.0)
_BUCKETS = 2**16  # For a model that is built, not fitted, and so has no patterns yet.
_PAIRS_AT_ONCE = 1024
_EXPLAINED = 12  # Patterns that an explanation names.
SIMILARITY_SPREAD = 0.3  # About that of a common indicator, so that one step size suits both.

log = logging.getLogger("rtezoo")


@dataclass(frozen=True)
class LROptions(FeatureOptions):
    min_count: int = option(2, "Drop patterns that are found in fewer training pairs.", least=1)
    max_patterns: int = option(1_000_000, "Keep this many patterns, the best by χ².", least=1)
    c: float = option(0.0, f"Inverse strength of the L2 penalty; 0 picks from {C_GRID} on dev.")


class FeatureLR(PairModel):
    """Its vocabulary is its patterns. Any other pattern is ignored."""

    Options = LROptions
    Fitting = config.Classes

    def __init__(self, options: LROptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.vocabulary = Vocabulary(spec.vocabulary)
        shape = len(spec.vocabulary) or _BUCKETS, len(spec.labels)
        self.pattern_weights = self.add_weight(shape, "zeros", name="pattern_weights")
        self.linear = dense(SIMILARITIES, len(spec.labels))

    def preprocess(self, first: tf.Tensor, second: tf.Tensor) -> Features:
        features = extract(first, second, self.options)
        ids = self.vocabulary(features.patterns)
        if not self.vocabulary.size:
            return features._replace(patterns=ids % _BUCKETS)
        known = tf.where(ids < self.vocabulary.size)[:, 0]
        return features._replace(
            patterns=tf.gather(ids, known), rows=tf.gather(features.rows, known)
        )

    def network(self, batch: Features, training: bool = False) -> tf.Tensor:
        weights = tf.gather(self.pattern_weights, batch.patterns)
        count = tf.shape(batch.similarities)[0]
        return self.linear(batch.similarities) + tf.math.unsorted_segment_sum(
            weights, batch.rows, count
        )

    def lookup_tables(self) -> list[Any]:
        return self.vocabulary.tables

    def evidence(self, batch: Features, tokens: Sequence[list[str]], label: int) -> Evidence | None:
        ids = batch.patterns.numpy()
        weights = np.vstack([tf.gather(self.pattern_weights, ids), self.linear(batch.similarities)])
        leads = (weights - weights.mean(axis=1, keepdims=True)) / self.spec.temperature
        best = np.argsort(-np.abs(leads[:-1, label]))[: _EXPLAINED if self.vocabulary.size else 0]
        rest = np.delete(leads[:-1], best, axis=0)
        names = [self.spec.vocabulary[n] for n in ids[best]]
        names += [f"({len(rest)} other patterns)", "(similarities and bias)"]
        values = np.vstack([leads[best], rest.sum(axis=0), leads[-1]]).tolist()
        return Evidence(
            "What each pattern adds to each label's logit", grid=Grid(names, self.labels, values)
        )

    def strongest_patterns(self, top: int) -> dict[str, list[tuple[str, float]]]:
        weights = self.pattern_weights.numpy()[: self.vocabulary.size]
        leads = (weights - weights.mean(axis=1, keepdims=True)).T
        return {
            label: [(self.spec.vocabulary[i], float(lead[i])) for i in np.argsort(-lead)[:top]]
            for label, lead in zip(self.labels, leads, strict=True)
        }

    @classmethod
    def fit_directly(
        cls, options: LROptions, spec: Spec, train: Labelled, dev: Labelled, weights: np.ndarray
    ) -> "FeatureLR":
        from scipy import sparse
        from sklearn.preprocessing import StandardScaler

        similarities, indicators, patterns = _design(train, options)
        log.info(f"patterns: {len(patterns):,}")
        model = cls(options, dataclasses.replace(spec, vocabulary=patterns))
        scaler = StandardScaler().fit(similarities)
        scaler.scale_ /= SIMILARITY_SPREAD
        design = sparse.hstack([scaler.transform(similarities), indicators], "csr", np.float32)
        dev_batches = list(_batches(dev).map(model.preprocess))
        regression = new_regression(len(train.targets))
        best = -1.0
        for c in [options.c] if options.c else C_GRID:
            # SAG's step is safe only for weights up to 1. Scaling C keeps the objective.
            regression.set_params(C=c * weights.max())
            regression.fit(design, train.targets, weights[train.targets] / weights.max())
            model._assign(regression, scaler)
            logits = np.concatenate([model.network(batch) for batch in dev_batches])
            accuracy = np.mean(logits.argmax(axis=1) == dev.targets)
            log.info(f"C {c:g}  dev accuracy {accuracy:.2%}")
            if accuracy > best:
                best, kept = accuracy, model.get_weights()
                model.options = dataclasses.replace(options, c=c)
        model.set_weights(kept)
        return model

    def _assign(self, regression: Any, scaler: Any) -> None:
        """Takes scikit-learn's weights, with the standardisation folded into them."""
        weights, bias = regression.coef_.T, regression.intercept_
        if len(self.labels) == 2:  # scikit-learn fits one logit, that of the second label.
            weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
        kernel = weights[:SIMILARITIES] / scaler.scale_[:, None]
        self.linear.set_weights([kernel, bias - scaler.mean_ @ kernel])
        if self.vocabulary.size:
            self.pattern_weights.assign(weights[SIMILARITIES:])


def new_regression(pairs: int) -> Any:
    """SAG is several times as fast as L-BFGS here. Each fit starts from the last one's answer."""
    from sklearn.linear_model import LogisticRegression

    tolerance = min(5e-3, pairs * 1e-7)  # A pass over little data is cheap, and gains little.
    return LogisticRegression(solver="sag", tol=tolerance, max_iter=10_000, warm_start=True)


def _batches(pairs: Labelled) -> tf.data.Dataset:
    texts = tf.constant(pairs.texts, tf.string)
    columns = tf.gather(texts, pairs.first), tf.gather(texts, pairs.second)
    return untuned(tf.data.Dataset.from_tensor_slices(columns).batch(_PAIRS_AT_ONCE))


def _design(train: Labelled, options: LROptions) -> tuple[np.ndarray, Any, tuple[str, ...]]:
    """Returns the similarities, the sparse indicators of the patterns that pass, and their names.

    Most patterns occur once, so they are counted by 63-bit hash and only the kept ones are named.
    """
    from scipy import sparse
    from sklearn.feature_selection import chi2

    found = _batches(train).map(
        functools.partial(extract, options=options), num_parallel_calls=LANES
    )
    similarities, hashes, rows = [], [], []
    for number, batch in enumerate(found):
        similarities.append(batch.similarities.numpy())
        hashes.append(tf.strings.to_hash_bucket_fast(batch.patterns, 2**63 - 1).numpy())
        rows.append(batch.rows.numpy() + number * _PAIRS_AT_ONCE)
    _, column, counts = (part.numpy() for part in tf.unique_with_counts(np.concatenate(hashes)))
    indicators = sparse.csc_array(
        (np.ones(len(column), np.float32), (np.concatenate(rows), column)),
        shape=(len(train.targets), len(counts)),
    )
    kept = np.flatnonzero(counts >= options.min_count)
    if len(kept) > options.max_patterns:
        scores, _ = chi2(indicators[:, kept], train.targets)
        kept = kept[np.sort(np.argsort(-scores, kind="stable")[: options.max_patterns])]

    # Columns are numbered in order of first occurrence, so `kept`'s names come in its order.
    wanted = np.zeros(len(column), bool)
    wanted[np.searchsorted(np.maximum.accumulate(column), kept)] = True
    masks = np.split(wanted, np.cumsum([len(part) for part in hashes])[:-1])
    names = [batch.patterns[mask].numpy() for batch, mask in zip(found, masks, strict=True)]
    patterns = tuple(name.decode() for part in names for name in part)
    return np.concatenate(similarities), indicators[:, kept].tocsr(), patterns
