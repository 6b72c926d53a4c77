"""What a batch costs in memory, told from the lengths of its texts before any of it is run."""

import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rtezoo.config import MAX_TOKENS
from rtezoo.errors import DataError

_ALPHANUMERIC = (string.ascii_letters + string.digits).encode()
# A run of letters, or one of anything else. A digit (①②), a modifier (ʼ) or a character of a script
# without spaces may be a token by itself.
_PIECE = re.compile(r"[^\W\d_\u02b0-\u02ff\u2e80-\uabff\ud800-\U0010ffff]+|[^ ]")


@dataclass(frozen=True)
class Cost:
    """The bytes that a pair of m and n tokens takes: token (m + n) + cell m n + square (m + n)².

    Attributes:
        crossed: The bytes for each token of a batch's first texts with each of all its tokens.
        cell_padding: How many times its pairs' own cells a batch may take, where pairs of like
            length are padded together. It is never more than rows × longest m × longest n.
        pads: Whether every pair is padded to the longest of its batch, in all three terms.
        longest: The most tokens of a pair that the model reads. It cuts the rest.
        beside: The costs of models that run at the same time, which `+` collects.
    """

    token: float
    cell: float = 0
    square: float = 0
    cell_padding: float = 1
    pads: bool = False
    longest: int = 2 * MAX_TOKENS
    crossed: float = 0
    beside: tuple["Cost", ...] = ()

    def __add__(self, other: "Cost") -> "Cost":
        return replace(self, beside=(*self.beside, other))

    def of_pairs(self, lengths: np.ndarray) -> np.ndarray:
        """Returns the bytes of each pair by itself, given `(pairs, 2)` counts of tokens."""
        return self.running(lengths[None])[0]

    def running(self, lengths: np.ndarray) -> np.ndarray:
        """Returns the bytes of a batch of the first pair, of the first two, and so on.

        `lengths` is `(pairs, 2)`, or `(pairs, batches, 2)` for several batches at once.
        """
        lengths = np.minimum(lengths, min(MAX_TOKENS, self.longest), dtype=float)
        first, second = lengths[..., 0], lengths[..., 1]
        tokens = np.minimum(first + second, self.longest)
        total = (
            self.token * tokens + self.square * tokens**2 if self.square else self.token * tokens
        )
        total = _padded(total) if self.pads else total.cumsum(0)
        if self.crossed:
            total += self.crossed * first.cumsum(0) * tokens.cumsum(0)
        if self.cell:
            cells = _padded(first) * np.maximum.accumulate(second)
            if not self.pads:
                cells = np.minimum(cells, self.cell_padding * (first * second).cumsum(0))
            total += self.cell * cells
        return sum((other.running(lengths) for other in self.beside), total)


class Limit(NamedTuple):
    """The most tokens that a model reads of a pair, and of one text. It refuses more."""

    pair: int = 2**30
    text: int = 2**30

    @property
    def advice(self) -> str:
        what, most = ("pair", self.pair) if self.pair <= self.text else ("text", self.text)
        return (
            f"A {what} is longer than the {most:,} tokens that this model reads, at about three "
            "words to four tokens. Split it, or have it cut with `truncate=True`."
        )

    def exceeded(self, lengths: np.ndarray) -> np.ndarray:
        """Marks the pairs that are too long, given `(pairs, 2)` counts of tokens."""
        return (lengths.sum(axis=1) > self.pair) | (lengths.max(axis=1) > self.text)

    def refusal(self, where: str, lengths: np.ndarray) -> DataError:
        counts = " and ".join(f"{count:,}" for count in lengths if count)
        return DataError(f"{where}: {self.advice} Here there are {counts}.")


class Costs(NamedTuple):
    """What a model declares of itself. The defaults are generous, for one that declares nothing.

    Attributes:
        batch_tokens: The size of batch that it predicts fastest, if it wants small ones. It is
            then given pairs of like length together, and the size counts their padding.
        subwords: Whether its tokens are parts of words, which only its tokenizer can count.
        limit: What it refuses, in those tokens.
    """

    predicting: Cost = Cost(token=40_000, cell=48, pads=True)
    training: Cost = Cost(token=120_000, cell=96, pads=True)
    batch_tokens: int = 0
    subwords: bool = False
    limit: Limit = Limit()

    @classmethod
    def together(cls, members: Sequence["Costs"]) -> "Costs":
        """Returns the costs of a model that runs all of `members` on each batch."""
        first, *rest = members
        return cls(
            sum((member.predicting for member in rest), first.predicting),
            sum((member.training for member in rest), first.training),
            min((member.batch_tokens for member in members if member.batch_tokens), default=0),
            any(member.subwords for member in members),
            Limit(*map(min, zip(*(member.limit for member in members), strict=True))),
        )


def most_words(text: str) -> int:
    """Returns at least as many as the word tokenizer finds, and in prose few more, far sooner."""
    if not isinstance(text, str):
        text = text.decode(errors="replace") if isinstance(text, bytes) else str(text)
    if not text.isascii():
        return len(_PIECE.findall(unicodedata.normalize("NFKC", text))) or 1
    rest = text.encode().translate(None, _ALPHANUMERIC)
    return 1 + 2 * len(rest) - rest.count(32)  # A mark is a token, and may start another.


def runs_within(
    limits: Sequence[tuple[Cost, float]], lengths: np.ndarray, ends: np.ndarray | None = None
) -> Iterator[slice]:
    """Cuts pairs into the longest runs that keep each cost within its limit.

    A run ends only at one of `ends`, by default anywhere. What cannot be cut so is a run by itself.
    """
    ends = np.arange(1, len(lengths) + 1) if ends is None else ends
    start = 0
    while start < len(lengths):
        fitting = min(
            cost.running(lengths[start:]).searchsorted(most, "right") for cost, most in limits
        )
        least, last = ends.searchsorted([start, start + int(fitting)], "right")
        stop = int(ends[max(least, last - 1)])
        yield slice(start, stop)
        start = stop


def chunks(sizes: np.ndarray, most: int) -> list[slice]:
    """Cuts items of these sizes into runs, none of which passes `most` by more than one item."""
    starts = np.flatnonzero(np.diff((sizes.cumsum() - sizes) // most, prepend=-1)).tolist()
    return [*map(slice, starts, [*starts[1:], len(sizes)])]


def refusal(where: str, lengths: np.ndarray, cost: Cost, most: float, doing: str) -> DataError:
    """Returns the error for a pair that is too costly by itself. `doing` names the model's work."""
    cuts = np.minimum(lengths, np.arange(1, MAX_TOKENS + 1)[:, None])
    fitting = cost.of_pairs(cuts).searchsorted(most, "right")
    counts = " and ".join(f"{min(count, MAX_TOKENS):,}" for count in lengths if count)
    return DataError(
        f"{where}: {doing} {counts} tokens would take {cost.of_pairs(cuts)[-1] / 1e9:.1f} GB, "
        f"and a batch may take {most / 1e9:.1f} GB. Split or shorten the texts, to {fitting:,} "
        "tokens each at most."
    )


def _padded(each: np.ndarray) -> np.ndarray:
    """Returns the running total, if every row counts as the greatest so far."""
    return (np.maximum.accumulate(each).T * np.arange(1, len(each) + 1)).T
