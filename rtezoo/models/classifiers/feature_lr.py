"""Logistic regression on lexical features, after Bowman et al. (2015): logits = W φ + b."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from rtezoo import config, formatting
from rtezoo.config import option
from rtezoo.costs import Cost, Costs
from rtezoo.evidence import Evidence, Grid
from rtezoo.layers.base import dense
from rtezoo.models.base import PairModel, Spec
from rtezoo.models.classifiers.features import SIMILARITIES, FeatureOptions, Features, extract
from rtezoo.models.protocols import Labelled
from rtezoo.progress import log
from rtezoo.text.vocabulary import Vocabulary

C_GRID = (0.03, 0.1, 0.3, 1.0)
_BUCKETS = 2**16  # For a model that is built, not fitted, and so has no patterns yet.
_EXPLAINED = 12  # Patterns that an explanation names.


@dataclass(frozen=True)
class LROptions(FeatureOptions):
    min_count: int = option(2, "Drop patterns that are found in fewer training pairs.", least=1)
    max_patterns: int = option(1_000_000, "Keep this many patterns, the best by χ².", least=1)
    c: float = option(0.0, f"Inverse strength of the L2 penalty; 0 picks from {C_GRID} on dev.")


class PatternPreprocessor:
    """Makes `Features` whose patterns are ids."""

    def __init__(self, patterns: Sequence[str], options: FeatureOptions) -> None:
        self.vocabulary, self.options = Vocabulary(patterns), options
        self.tables = self.vocabulary.tables

    def __call__(self, first: tf.Tensor, second: tf.Tensor) -> Features:
        features = extract(first, second, self.options)
        ids = self.vocabulary(features.patterns)
        if not self.vocabulary.size:
            return features._replace(patterns=ids % _BUCKETS)
        known = tf.where(ids < self.vocabulary.size)[:, 0]
        return features._replace(
            patterns=tf.gather(ids, known), rows=tf.gather(features.rows, known)
        )


class FeatureLR(PairModel):
    """Its vocabulary is its patterns. Any other pattern is ignored."""

    Options = LROptions
    Fitting = config.ClassWeighting

    def __init__(self, options: LROptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.preprocessor = PatternPreprocessor(spec.vocabulary, options)
        shape = len(spec.vocabulary) or _BUCKETS, len(spec.labels)
        self.pattern_weights = self.add_weight(shape, "zeros", name="pattern_weights")
        self.linear = dense(SIMILARITIES, len(spec.labels))

    @property
    def costs(self) -> Costs:
        return Costs(predicting=Cost(token=5_000))  # Most of it is for crossed patterns.

    def network(self, batch: Features, training: bool = False) -> tf.Tensor:
        weights = tf.gather(self.pattern_weights, batch.patterns)
        count = tf.shape(batch.similarities)[0]
        return self.linear(batch.similarities) + tf.math.unsorted_segment_sum(
            weights, batch.rows, count
        )

    def evidence(self, batch: Features, tokens: Sequence[list[str]], label: int) -> Evidence | None:
        ids = batch.patterns.numpy()
        weights = np.vstack([tf.gather(self.pattern_weights, ids), self.linear(batch.similarities)])
        leads = (weights - weights.mean(axis=1, keepdims=True)) / self.spec.temperature
        best = np.argsort(-np.abs(leads[:-1, label]))[: _EXPLAINED if self.spec.vocabulary else 0]
        rest = np.delete(leads[:-1], best, axis=0)
        names = [self.spec.vocabulary[n] for n in ids[best]]
        names += [f"({len(rest)} other patterns)", "(similarities and bias)"]
        values = np.vstack([leads[best], rest.sum(axis=0), leads[-1]]).tolist()
        return Evidence(
            "What each pattern adds to each label's logit", grid=Grid(names, self.labels, values)
        )

    def strongest_patterns(self, top: int) -> dict[str, list[tuple[str, float]]]:
        weights = self.pattern_weights.numpy()[: len(self.spec.vocabulary)]
        leads = (weights - weights.mean(axis=1, keepdims=True)).T
        return {
            label: [(self.spec.vocabulary[i], float(lead[i])) for i in np.argsort(-lead)[:top]]
            for label, lead in zip(self.labels, leads, strict=True)
        }

    @classmethod
    def fit_directly(
        cls, options: LROptions, spec: Spec, train: Labelled, dev: Labelled, weights: np.ndarray
    ) -> "FeatureLR":
        """Chooses the patterns on `train`, and then the penalty on `dev`."""
        from rtezoo.models.classifiers import feature_fitting as fitting

        design = fitting.design_matrix(train, options, options.min_count, options.max_patterns)
        log.info(f"patterns: {len(design.patterns):,}")
        model = cls(options, replace(spec, vocabulary=design.patterns))
        dev_batches, best = list(fitting.in_batches(model.preprocess, dev)), -1.0
        grid = [options.c] if options.c else C_GRID
        for c, fit in fitting.regularization_path(design, train, weights, grid):
            model.linear.set_weights([fit.kernel, fit.bias])
            if design.patterns:
                model.pattern_weights.assign(fit.patterns)
            logits = tf.concat([*map(model.network, dev_batches)], 0)
            accuracy = fitting.accuracy(tf.nn.softmax(logits).numpy(), dev)
            log.info(f"C {c:g}  dev {formatting.titled('accuracy', accuracy)}")
            if accuracy > best:
                best, kept, model.options = accuracy, model.get_weights(), replace(options, c=c)
        model.set_weights(kept)
        return model
