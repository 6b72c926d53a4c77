"""New pairs for a teacher to label, made from the words and sentences of the training pairs."""

import collections
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rtezoo.data.layouts import Pair
from rtezoo.text.english import is_content_word
from rtezoo.text.vectors import VectorSource, load_vectors

_WORD = re.compile(r"([^\W_]+(?:['’][^\W_]+)*)")
_DRAWS = 512  # Pairs of one kind that are made together.
_MOST_RIVALS = 16_384  # So that the work grows with the pairs asked for, not with their square.
_LONGEST_DELETION = 5
_BARREN_ROUNDS = 10


class Made(NamedTuple):
    """A new pair, the kind of change that made it, and the number of the pair that it came from."""

    first: str
    second: str
    kind: str
    seed: int


def text_key(text: str) -> str:
    """Letter case, spacing and punctuation do not tell two sentences apart."""
    return re.sub(r"[\W_]+", "", text.casefold()) or text


class HeldOut:
    """The dev and test pairs, which must reach neither a teacher nor a training."""

    def __init__(self, pairs: Iterable[Pair] = ()) -> None:
        self.pairs = {(text_key(first), text_key(second)) for first, second in pairs}
        self.texts = {text for pair in self.pairs for text in pair}

    def has_pair(self, pair: Pair) -> bool:
        return (text_key(pair[0]), text_key(pair[1])) in self.pairs

    def has_text_of(self, pair: Pair) -> bool:
        return any(text_key(text) in self.texts for text in pair)


def augment(
    pairs: Sequence[Pair],
    count: int,
    vectors: VectorSource,
    *,
    seed: int = 0,
    held_out: HeldOut | None = None,
    keep_first: bool = False,
) -> Iterator[Made]:
    """Yields `count` different new pairs, or as many as `pairs` give. A larger count adds to them.

    No sentence of `held_out` seeds a pair or is in one. With `keep_first` only the second sentence
    changes, so that a new answer joins the candidates of its question.
    """
    held_out = held_out or HeldOut()
    seeds = [n for n, pair in enumerate(pairs) if not held_out.has_text_of(pair)]
    if not (count and seeds):
        return
    editor = _Editor([pairs[n] for n in seeds], vectors, np.random.default_rng(seed), keep_first)
    seen = {(text_key(first), text_key(second)) for first, second in pairs}
    barren = 0
    while barren < _BARREN_ROUNDS:
        barren += 1
        for made in editor.round():
            key = text_key(made.first), text_key(made.second)
            if key not in seen and key[0] != key[1] and held_out.texts.isdisjoint(key):
                seen.add(key)
                barren, count = 0, count - 1
                yield made._replace(seed=seeds[made.seed])
                if not count:
                    return


class _Editor:
    """Makes pairs of each kind from `pairs`."""

    def __init__(
        self,
        pairs: Sequence[Pair],
        vectors: VectorSource,
        random: np.random.Generator,
        keep_first: bool,
    ) -> None:
        from scipy import sparse

        self.pairs, self.random, self.keep_first = pairs, random, keep_first
        words = [_WORD.findall(text.casefold()) for pair in pairs for text in pair]
        counts = collections.Counter(word for text in words for word in text)
        self.words, matrix = load_vectors(vectors, counts)
        self.place = {word: row for row, word in enumerate(self.words)}
        self.vectors = _unit(matrix - matrix.mean(axis=0))
        self.is_content = np.array([*map(is_content_word, self.words)], bool)
        times = np.array([counts[word] for word in self.words], np.float32)
        self.chances = np.sqrt(times, dtype=float) * (self.is_content + 1e-9)
        rows = [[self.place[word] for word in text if word in self.place] for text in words]
        flat = np.fromiter((row for text in rows for row in text), np.int32)
        rarity = np.log1p(len(words) / times) * (self.is_content + np.float32(0.2))
        bags = sparse.csr_array(
            (rarity[flat], flat, np.cumsum([0, *map(len, rows)])), (len(rows), len(self.words))
        )
        self.meanings = _unit(bags @ self.vectors).reshape(len(pairs), 2, -1)

    def round(self) -> list[Made]:
        """Returns some pairs of every kind, shuffled."""
        kinds: list[tuple[str, int, Callable[[np.ndarray], list[Pair]]]] = [
            ("recombined", 2, lambda rows: self.recombined(rows, by=0)),
            ("recombined", 3, lambda rows: self.recombined(rows, by=1)),
            ("word_swap", 4, self.word_swaps),
            ("deletion", 2, self.deletions),
            ("swapped_sides", 0 if self.keep_first else 1, self.swapped_sides),
        ]
        made: list[Made] = []
        for kind, times, make in kinds:
            for _ in range(times):
                rows = self.random.integers(len(self.pairs), size=min(_DRAWS, len(self.pairs)))
                made += (Made(*pair, kind, n) for pair, n in zip(make(rows), rows, strict=True))
        return [made[n] for n in self.random.permutation(len(made))]

    def recombined(self, rows: np.ndarray, by: int) -> list[Pair]:
        """Takes the second sentence from a pair that is alike on the side `by`."""
        rivals = self.random.integers(len(self.pairs), size=_rivals(len(self.pairs)))
        others = _nearest(self.meanings[:, by], rows, rivals)
        return [(self.pairs[n][0], self.pairs[m][1]) for n, m in zip(rows, others, strict=True)]

    def word_swaps(self, rows: np.ndarray) -> list[Pair]:
        """Puts neighbours in the place of two words, each on one side or, at times, on both."""
        pairs, shares = [list(self.pairs[n]) for n in rows], self.chances / self.chances.sum()
        for _ in range(2):
            sides = [self._side() for _ in pairs]
            old = [self._content_word(pair[side]) for pair, side in zip(pairs, sides, strict=True)]
            rivals = self.random.choice(len(self.words), _rivals(len(self.words)), p=shares)
            new = _nearest(self.vectors, np.array(old), rivals)
            for pair, side, was, now in zip(pairs, sides, old, new, strict=True):
                on_both = not self.keep_first and self.random.random() < 0.4
                for each in (0, 1) if on_both else (side,):
                    pair[each] = _replaced(pair[each], self.words[was], self.words[now])
        return [(first, second) for first, second in pairs]

    def deletions(self, rows: np.ndarray) -> list[Pair]:
        """Cuts a run of words, less than half of them, out of one side."""
        found = []
        for n in rows:
            pair, side = list(self.pairs[n]), self._side()
            words = pair[side].split()
            if most := min(_LONGEST_DELETION, (len(words) - 1) // 2):
                length = self.random.integers(most) + 1
                start = self.random.integers(len(words) - length) + 1
                pair[side] = " ".join(words[:start] + words[start + length :])
            found.append((pair[0], pair[1]))
        return found

    def swapped_sides(self, rows: np.ndarray) -> list[Pair]:
        return [(self.pairs[n][1], self.pairs[n][0]) for n in rows]

    def _side(self) -> int:
        """Prefers the second sentence, where a change more often changes the answer."""
        return int(self.keep_first or self.random.random() < 2 / 3)

    def _content_word(self, text: str) -> int:
        known = [self.place[w] for w in _WORD.findall(text.casefold()) if w in self.place]
        choices = [row for row in known if self.is_content[row]] or [0]
        return choices[self.random.integers(len(choices))]


def _rivals(count: int) -> int:
    """The nearest of a random quarter is one of the nearest few, and another one each time."""
    return min(_MOST_RIVALS, count // 4 + 1)


def _nearest(vectors: np.ndarray, rows: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Returns, for each of `rows`, the nearest of `rivals` that is not the same."""
    cosines = vectors[rows] @ vectors[rivals].T
    cosines[cosines > 0.999] = -1
    return rivals[cosines.argmax(axis=1)]


def _replaced(text: str, old: str, new: str) -> str:
    return "".join(
        (new.capitalize() if part[0].isupper() else new) if part.casefold() == old else part
        for part in _WORD.split(text)
    )


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
