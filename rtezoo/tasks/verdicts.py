"""How a model did on each unit of a data set, which is what a comparison needs."""

from typing import NamedTuple

import numpy as np

MISTAKES = 10


class Mistake(NamedTuple):
    """`confidence` is the wrong label's probability, or the wrong answer's lead in score."""

    texts: tuple[str, ...]
    predicted: str
    right: str
    confidence: float


class Verdict(NamedTuple):
    """The task's metric on each pair or question, for the model and for a named baseline."""

    units: np.ndarray
    baseline_name: str
    baseline: np.ndarray
    mistakes: list[Mistake]
