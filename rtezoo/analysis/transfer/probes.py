"""L2 logistic regression along a grid of penalties.

Two things make it several times as fast as a grid search, and neither moves the optimum: the
features are centred, which the unpenalised intercept absorbs, and each fit starts from the last.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from rtezoo.errors import DataError

SEED = 1111  # SentEval's.
SOLVER = "lbfgs"
Grid = Sequence[float]
Folds = Sequence[tuple[np.ndarray, np.ndarray]]


class Probe(NamedTuple):
    """A regression that was fitted to features less `centre`."""

    regression: LogisticRegression
    centre: np.ndarray

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.regression.predict(x - self.centre)

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        return self.regression.predict_proba(x - self.centre)

    def accuracy(self, x: np.ndarray, y: np.ndarray) -> float:
        return float(np.mean(self.predict(x) == y))


def path(
    x: np.ndarray,
    y: np.ndarray,
    grid: Grid,
    weights: np.ndarray | None = None,
    start: Probe | None = None,
) -> Iterator[Probe]:
    """Yields a probe for each C. `start` must not have seen a row that these will be tested on."""
    centre = x.mean(axis=0)
    x = x - centre
    regression = LogisticRegression(solver=SOLVER, max_iter=1000, warm_start=True)
    if start is not None and len(start.regression.classes_) == len(np.unique(y)):
        regression = start.regression
    for c in grid:
        regression = copy.deepcopy(regression).set_params(C=c).fit(x, y, weights)
        yield Probe(regression, centre)


def stratified(y: np.ndarray, count: int) -> Folds:
    if (fewest := np.unique(y, return_counts=True)[1].min()) < count:
        raise DataError(f"A label has only {fewest} examples, too few for {count} folds.")
    return list(StratifiedKFold(count, shuffle=True, random_state=SEED).split(y, y))


def tuned(
    x: np.ndarray,
    y: np.ndarray,
    grid: Grid,
    folds: Folds,
    score: Callable[[Probe, np.ndarray, np.ndarray], float] = Probe.accuracy,
) -> Probe:
    """Picks C by cross-validation, and fits all of `x` with it."""
    scores = np.zeros(len(grid))
    for train, test in folds:
        probes, held_out = list(path(x[train], y[train], grid)), (x[test], y[test])
        scores += [score(probe, *held_out) for probe in probes]
    best = int(scores.argmax())
    return next(path(x, y, [grid[best]], start=probes[best]))


def side_by_side(function: Callable[..., Any], jobs: Iterable[Any]) -> list[Any]:
    """Gives each job a core: a product with one vector is too small to share between cores."""
    with threadpool_limits(1):
        return Parallel(-1, prefer="threads")(delayed(function)(job) for job in jobs)
