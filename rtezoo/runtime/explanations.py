"""What one prediction rests on."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rtezoo.config import EMPTY
from rtezoo.errors import DataError
from rtezoo.evidence import Evidence, Grid
from rtezoo.runtime.batching import Row, in_batches
from rtezoo.runtime.predictor import ModelPredictor
from rtezoo.tasks.base import Task
from rtezoo.tasks.display import Record
from rtezoo.tasks.evaluation import Outputs

Predict = Callable[[Sequence[Row]], Outputs]

MOST_TOKENS = 1024  # Of each text. The work, and the picture, grow with the square.
_MOST_CHARACTERS = 2**15  # Of each text that is copied once for every word deleted from it.
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_IDEOGRAPHS}]+(?:['’.,][^\W{_IDEOGRAPHS}]+)*|\S")


class Explanation(NamedTuple):
    """A prediction, and the evidence for it.

    Attributes:
        prediction: `label` and `probabilities`, or a ranker's `score`.
        method: What the numbers are.
        words: For each text, by its role, the tokens with their weights; None where it has none.
        grid: A map of hypothesis against premise, the patterns found, or the members' votes.
        caption: The prediction in words.
    """

    model: str
    prediction: Record
    method: str
    words: dict[str, list[tuple[str, float | None]]]
    grid: Grid | None
    caption: str

    def as_dict(self) -> dict[str, Any]:
        shown = {name: value for name, value in self._asdict().items() if name != "caption"}
        return shown | {"grid": self.grid and self.grid._asdict()}


def explain(
    predictor: ModelPredictor, task: Task, first: str, second: str, predict: Predict | None = None
) -> Explanation:
    """`predict` runs its pairs in place of `in_batches`, as a server does to let others by."""
    predict = predict or functools.partial(in_batches, predictor, "predict", columns=2)
    texts, is_verbatim = (first, second), predictor.info.costs.subwords
    tokens = [_WORD.findall(t) for t in texts] if is_verbatim else list(predictor.tokenize(texts))
    if max(map(len, tokens)) > MOST_TOKENS:
        raise DataError(f"A text to explain may have up to {MOST_TOKENS:,} tokens. Give a part.")
    outputs = predict([(first, second)])
    _, column, _ = task.explained(outputs)
    evidence = predictor.evidence(first, second, tokens, column)
    if evidence is None:
        if any(sum(map(len, side)) > _MOST_CHARACTERS for side in tokens):
            raise DataError(
                f"A text to explain may have up to {_MOST_CHARACTERS:,} characters. Give a part."
            )
        copies = map(_without_each_word, texts) if is_verbatim else map(_without_each_token, tokens)
        evidence = _by_deletion(predict, task, column, *copies)
    sides = zip(task.layout.texts, tokens, (evidence.first, evidence.second), strict=True)
    words = {
        role: list(zip(side, [None] * len(side) if weights is None else weights, strict=True))
        for role, side, weights in sides
    }
    (record,) = task.records(outputs, predictor.info.labels)
    caption = task.display.caption(record)
    return Explanation(predictor.info.name, record, evidence.method, words, evidence.grid, caption)


def _without_each_word(text: str) -> list[str]:
    """Returns a copy for each word, and then the text. A transformer sees case and spacing."""
    words = _WORD.finditer(text)
    return [*((text[: w.start()].removesuffix(" ") + text[w.end() :]).strip() for w in words), text]


def _without_each_token(tokens: list[str]) -> list[str]:
    tokens = [word.replace(EMPTY, "") for word in tokens]
    return [" ".join(tokens[:n] + tokens[n + 1 :]) for n in range(len(tokens) + 1)]


def _by_deletion(
    predict: Predict, task: Task, column: int, first: list[str], second: list[str]
) -> Evidence:
    """For a model that weighs no words itself. Each side's copies end with its whole text."""
    whole = first.pop(), second.pop()
    pairs = [whole, *((f, whole[1]) for f in first), *((whole[0], s) for s in second)]
    what, _, values = task.explained(predict(pairs))
    falls = (values[0, column] - values[1:, column]).tolist()
    method = f"How far the {what} falls without each word"
    return Evidence(method, falls[: len(first)], falls[len(first) :])
