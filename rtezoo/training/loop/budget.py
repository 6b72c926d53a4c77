"""How much memory a step may take, and the micro-batches of one that would take more."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rtezoo.costs import Cost, refusal, runs_within
from rtezoo.data.examples import Examples
from rtezoo.errors import DataError
from rtezoo.tasks.sampling import FIRST, SECOND

_PROCESS_BYTES = 2.0e9  # TensorFlow, the graphs, and what the allocator has not given back.
_COPIES = 6  # Of a weight: itself, its gradient, two optimizer slots, its average and its best.
_LEAST_SHARE = 0.25  # Of the whole, however large the model.


class Plan(NamedTuple):
    """A step in micro-batches.

    Attributes:
        rows: Its rows, replica by replica.
        cuts: Where each micro-batch starts in `rows`, and then where the last one ends.
        firsts: The number of each replica's first micro-batch, and then the count of them all.
        cuts_units: Whether a unit is too costly to be kept whole.
    """

    rows: np.ndarray
    cuts: np.ndarray
    firsts: np.ndarray
    cuts_units: bool


class Budget:
    """What one replica may spend on a batch.

    Args:
        cost: The model's, in training.
        lengths: The tokens of each of the examples' texts.
        memory_gb: The option of that name.
        weights: How many numbers are trained.
    """

    def __init__(self, cost: Cost, lengths: np.ndarray, memory_gb: float, weights: int) -> None:
        self.cost, self.lengths, whole = cost, lengths, memory_gb * 1e9
        self.bytes = max(whole - _PROCESS_BYTES - _COPIES * 4 * weights, _LEAST_SHARE * whole)

    def refuse_costly(self, name: str, examples: Examples, crosses: bool) -> None:
        """Raises for the first pair that is too costly by itself.

        If training `crosses` them, any first text may meet any second one.
        """
        lengths = self.lengths[np.column_stack([examples.first, examples.second])]
        costly = np.flatnonzero(self.cost.of_pairs(lengths) > self.bytes)
        if costly.size:
            rows, counts = costly[:1], lengths[costly[0]]
        elif crosses and self.cost.of_pairs(lengths.max(axis=0, keepdims=True))[0] > self.bytes:
            rows, counts = lengths.argmax(axis=0), lengths.max(axis=0)
        else:
            return
        where = " with ".join(map(examples.where, rows))
        error = refusal(where, counts, self.cost, self.bytes, f"training {name} on")
        raise DataError(f"{error} Or, if the machine has more memory, raise `memory_gb`.")

    def plan(self, rows: np.ndarray, sizes: np.ndarray, replicas: int) -> Plan | None:
        """Returns None if a step fits as it is, given its rows and how many each unit has."""
        lengths = self.lengths[rows[:, [FIRST, SECOND]]]
        if self._fits(lengths):
            return None
        units = np.split(np.arange(len(rows)), sizes.cumsum()[:-1])
        shares = [units[replica::replicas] for replica in range(replicas)]
        if all(self._fits(lengths[np.concatenate(share)]) for share in shares if share):
            return None
        cuts_units = not all(len(unit) == 1 or self._fits(lengths[unit]) for unit in units)
        order: list[np.ndarray] = []
        cuts, firsts = [0], [0]
        for share in shares:
            share.sort(key=lambda unit: lengths[unit].sum(axis=1).max())  # For less padding.
            cuts += [cuts[-1] + stop for stop in self._stops(lengths, share, cuts_units)]
            firsts.append(len(cuts) - 1)
            order += share
        return Plan(rows[np.concatenate(order)], np.array(cuts), np.array(firsts), cuts_units)

    def _fits(self, lengths: np.ndarray) -> bool:
        return self.cost.running(lengths)[-1] <= self.bytes

    def _stops(self, lengths: np.ndarray, units: Sequence[np.ndarray], cut: bool) -> list[int]:
        if not units:
            return []
        ends = None if cut else np.cumsum([*map(len, units)])
        runs = runs_within([(self.cost, self.bytes)], lengths[np.concatenate(units)], ends)
        return [run.stop for run in runs]
