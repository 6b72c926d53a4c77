"""The few ways in which a transfer task turns vectors into scores."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from sklearn import metrics, preprocessing

from rtezoo.analysis.transfer import probes
from rtezoo.analysis.transfer.probes import Probe
from rtezoo.runtime.embedder import pair_features

OUTER_FOLDS = 10
NARROW = [2.0**n for n in range(-2, 4)]  # SentEval's two grids of C.
WIDE = [2.0**n for n in range(-1, 6)]
Scores = dict[str, Any]


class Encoded(NamedTuple):
    """A split: the vectors of each of its columns of sentences, and the right answers."""

    columns: Sequence[np.ndarray]
    gold: np.ndarray

    @property
    def features(self) -> np.ndarray:
        return self.columns[0] if len(self.columns) == 1 else pair_features(*self.columns)


Splits = Mapping[str, Encoded]


def nested(splits: Splits, folds: int) -> Scores:
    """The mean accuracy over ten folds, each with C chosen on `folds` folds of the rest."""
    x, y = splits["all"].features, splits["all"].gold

    def score(fold: tuple[np.ndarray, np.ndarray]) -> float:
        train, test = fold
        probe = probes.tuned(x[train], y[train], NARROW, probes.stratified(y[train], folds))
        return probe.accuracy(x[test], y[test])

    accuracies = probes.side_by_side(score, probes.stratified(y, OUTER_FOLDS))
    return {"accuracy": float(np.mean(accuracies)), **_method(folds=folds)}


def tuned_by_folds(splits: Splits, folds: int) -> Scores:
    """C is chosen on folds of train."""
    x, y = splits["train"].features, splits["train"].gold
    probe = probes.tuned(x, y, WIDE, probes.stratified(y, folds))
    return {**_classified(probe, splits["test"]), **_method(probe, folds=folds)}


def tuned_on_dev(splits: Splits, folds: int) -> Scores:
    """C is chosen on dev."""
    train, dev = splits["train"], (splits["dev"].features, splits["dev"].gold)
    path = probes.path(train.features, train.gold, NARROW)
    probe = max(path, key=lambda each: each.accuracy(*dev))
    return {**_classified(probe, splits["test"]), **_method(probe)}


def multi_label(splits: Splits, folds: int) -> Scores:
    """One probe a label, with C chosen by its log loss. `gold` joins label numbers by commas."""
    train, test = splits["train"], splits["test"]
    coder = preprocessing.MultiLabelBinarizer()
    sets = [labels.split(",") for part in (train, test) for labels in part.gold]
    y, gold = np.split(coder.fit_transform(sets), [len(train.gold)])

    def likelihood(probe: Probe, x: np.ndarray, y: np.ndarray) -> float:
        return float(np.log(probe.probabilities(x)[np.arange(len(y)), y] + 1e-12).sum())

    def predict(y: np.ndarray) -> np.ndarray:
        if np.bincount(y, minlength=2).min() < folds:  # Too rare to tune a probe on.
            return np.full(len(gold), y.mean())
        probe = probes.tuned(train.features, y, NARROW, probes.stratified(y, folds), likelihood)
        return probe.probabilities(test.features)[:, 1]

    found = np.column_stack(probes.side_by_side(predict, y.T))
    present = gold.any(axis=0)
    return {
        "micro_f1": metrics.f1_score(gold, found > 0.5, average="micro", zero_division=0),
        "macro_f1": metrics.f1_score(gold, found > 0.5, average="macro", zero_division=0),
        "mean_ap": metrics.average_precision_score(gold[:, present], found[:, present]),
        **_method(folds=folds),
    }


def relatedness(splits: Splits, folds: int) -> Scores:
    """A softmax over whole scores learns a gold score's two neighbours, and predicts its mean."""
    x, gold = splits["train"].features, splits["train"].gold
    below = np.floor(gold)
    bins, mass = np.r_[below, below + 1].astype(int), np.r_[below + 1 - gold, gold - below]
    rows = np.flatnonzero(mass)

    def correlations(probe: Probe, split: Encoded) -> Scores:
        expected = probe.probabilities(split.features) @ probe.regression.classes_
        return _correlations(expected, split.gold)

    path = probes.path(x[rows % len(x)], bins[rows], WIDE, mass[rows])
    probe = max(path, key=lambda each: correlations(each, splits["dev"])["pearson"])
    return {**correlations(probe, splits["test"]), **_method(probe)}


def similarity(splits: Splits, folds: int) -> Scores:
    """The cosine against the gold score in each set; nothing is learned."""
    sets = {}
    for name, ((u, v), gold) in splits.items():
        cosines = (preprocessing.normalize(u) * preprocessing.normalize(v)).sum(axis=1)
        sets[name] = _correlations(cosines, gold)
    sizes = [len(split.gold) for split in splits.values()]
    means = {
        prefix + name: float(np.average([of[name] for of in sets.values()], weights=weights))
        for prefix, weights in (("", None), ("weighted_", sizes))
        for name in ("pearson", "spearman")
    }
    return {**means, "sets": sets}


def _classified(probe: Probe, test: Encoded) -> Scores:
    found, classes = probe.predict(test.features), probe.regression.classes_
    scores = {"accuracy": float(np.mean(found == test.gold))}
    if len(classes) == 2:
        scores["f1"] = metrics.f1_score(test.gold == classes[1], found == classes[1])
    return scores


def _correlations(found: np.ndarray, gold: np.ndarray) -> Scores:
    if not (np.ptp(found) and np.ptp(gold)):  # A constant tells nothing.
        return {"pearson": 0.0, "spearman": 0.0}
    return {
        "pearson": float(stats.pearsonr(found, gold).statistic),
        "spearman": float(stats.spearmanr(found, gold).statistic),
    }


def _method(probe: Probe | None = None, **more: int) -> Scores:
    return {"solver": probes.SOLVER, **({"c": probe.regression.C} if probe else {}), **more}
