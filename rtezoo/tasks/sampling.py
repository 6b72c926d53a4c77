"""Which pairs an epoch learns from."""

import numpy as np

from rtezoo.data.examples import Examples

FIRST, SECOND, TARGET, NUMBER = range(4)
"""The columns of a row. `NUMBER` counts the given pairs from 1, and is 0 for any other."""


class Sampler:
    """Groups rows into units, which a batch keeps whole. Here each pair is a unit.

    Attributes:
        size: How many units an epoch has.
        crosses: Whether it also pairs texts of different rows.
    """

    crosses = False

    def __init__(self, examples: Examples) -> None:
        numbers = np.arange(1, len(examples) + 1, dtype=np.int32)
        self.rows = np.column_stack([examples.first, examples.second, examples.targets, numbers])
        self.size = len(examples)

    def units(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the rows of all units, end to end, and how many each unit has."""
        return self.rows, np.ones(self.size, np.int32)
