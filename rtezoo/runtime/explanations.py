"""What one prediction rests on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rtezoo.errors import DataError
from rtezoo.evidence import Evidence, Grid
from rtezoo.formats.writers import rounded
from rtezoo.models.base import PairModel
from rtezoo.tasks import Decide
from rtezoo.text.tokenizer import EMPTY, as_tensor
from rtezoo.text.vocabulary import split_words

MOST_TOKENS = 1024  # Of each text. The work, and the picture, grow with the square.


class Explanation(NamedTuple):
    """A prediction, and the evidence for it.

    Attributes:
        prediction: `label` and `probabilities`, or a ranker's `score`.
        method: What the numbers are.
        words: For each text, by its role, the tokens with their weights; None where it has none.
        grid: A map of hypothesis against premise, the patterns found, or the members' votes.
    """

    model: str
    prediction: dict[str, Any]
    method: str
    words: dict[str, list[tuple[str, float | None]]]
    grid: Grid | None

    def as_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "grid": self.grid and self.grid._asdict()}


def predictions(labels: Sequence[str], outputs: Sequence[np.ndarray]) -> list[dict[str, Any]]:
    """Returns the outputs of `decide` as plain values, one dict for each pair."""
    values = rounded(outputs[0])
    if not labels:
        return [{"score": score} for score in values]
    return [
        {"label": labels[number], "probabilities": dict(zip(labels, shares, strict=True))}
        for number, shares in zip(outputs[1].tolist(), values, strict=True)
    ]


def explain(model: PairModel, decide: Decide, first: str, second: str) -> Explanation:
    tokens = list(split_words([first, second]))
    if max(map(len, tokens)) > MOST_TOKENS:
        raise DataError(f"A text to explain may have up to {MOST_TOKENS:,} tokens. Give a part.")
    outputs = decide([(first, second)])
    label = int(outputs[1][0]) if model.labels else 0
    batch = model.preprocess(as_tensor([first]), as_tensor([second]))
    evidence = model.evidence(batch, tokens, label) or _by_deletion(decide, tokens, label)
    sides = zip(model.fields, tokens, (evidence.first, evidence.second), strict=True)
    words = {
        role: list(zip(side, [None] * len(side) if weights is None else weights, strict=True))
        for role, side, weights in sides
    }
    (prediction,) = predictions(model.labels, outputs)
    return Explanation(model.name, prediction, evidence.method, words, evidence.grid)


def _by_deletion(decide: Decide, tokens: Sequence[list[str]], label: int) -> Evidence:
    """For a model that weighs no words itself."""
    tokens = [[word.replace(EMPTY, "") for word in side] for side in tokens]
    first, second = (
        [" ".join(side[:n] + side[n + 1 :]) for n in range(len(side) + 1)] for side in tokens
    )
    whole = first.pop(), second.pop()
    outputs = decide([whole, *((f, whole[1]) for f in first), *((whole[0], s) for s in second)])[0]
    values, what = (outputs, "score") if outputs.ndim == 1 else (outputs[:, label], "probability")
    falls = (values[0] - values[1:]).tolist()
    method = f"How far the {what} falls without each word"
    return Evidence(method, falls[: len(first)], falls[len(first) :])
