"""Pairs whose label follows from how they are put together: unrelated, long or unreadable."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

from rtezoo.config import NLI_LABELS
from rtezoo.data.soft_labels import PROBABILITY
from rtezoo.text.english import is_content_word
from tools.cross_encoder_en.sets import Row, row_of

_NO_OPINION = {PROBABILITY.format(label): 1 / 3 for label in NLI_LABELS}
_BLANKS = "", "", "", " ", ".", "...", "-", "?", "???", "\n", "N/A", "nan", "null", "#N/A"


def unrelated(sets: Mapping[str, Sequence[Row]], count: int, random: Random) -> list[Row]:
    """Sentences of different pairs, with no content word in common, are neutral.

    Two captions are never paired, since SNLI takes them to describe one scene.
    """
    rows: list[Row] = []
    while len(rows) < count:
        names = random.choices(list(sets), k=2)
        sides = random.choice(["premise", "hypothesis"]), "hypothesis"
        first, second = (random.choice(sets[n])[side] for n, side in zip(names, sides, strict=True))
        if names != ["snli", "snli"] and not _content(first) & _content(second):
            rows.append(row_of(first, second, "neutral"))
    return rows


def lengthened(rows: Sequence[Row], sizes: Sequence[int], random: Random) -> list[Row]:
    """Puts a premise among other sentences, `size` in all, which say nothing of its hypothesis."""
    made = []
    for size, row in zip(sizes, random.sample(rows, len(sizes)), strict=True):
        others = (random.choice(rows)["premise"] for _ in itertools.count())
        apart = (text for text in others if not _content(text) & _content(row["hypothesis"]))
        texts = [*itertools.islice(apart, size - 1)]
        texts.insert(random.randrange(size), row["premise"])
        made.append(row | {"premise": " ".join(texts)})
    return made


def unreadable(english: Sequence[Row], count: int, random: Random) -> list[Row]:
    """Blank text and other languages, on which the model is to have no opinion."""
    blocks = Path(__file__).with_name("foreign.txt").read_text("utf-8").strip().split("\n\n")
    rows = []
    for _ in range(count // 4):
        texts = [random.choice(english)[side] for side in ("premise", "hypothesis")]
        for side in random.choice([[0], [1], [0, 1]]):
            texts[side] = random.choice(_BLANKS)
        rows.append(row_of(*texts))
    while len(rows) < count:
        rows.append(row_of(*_foreign_pair(random.choice(blocks).splitlines(), random)))
    return [row | _NO_OPINION for row in rows]


def _foreign_pair(sentences: Sequence[str], random: Random) -> tuple[str, str]:
    """Splices a few sentences into many. The second text often repeats a part of the first."""
    gap = " " if " " in sentences[0] else ""

    def spliced(start: str) -> str:
        head, tail = (t.split() if gap else list(t) for t in (start, random.choice(sentences)))
        return gap.join(head[: random.randint(2, len(head))] + tail[random.randrange(len(tail)) :])

    first = spliced(random.choice(sentences))
    return first, spliced(first if random.random() < 0.6 else random.choice(sentences))


def _content(text: str) -> set[str]:
    words = "".join(c if c.isalnum() else " " for c in text.lower()).split()
    return {word[:5] for word in words if is_content_word(word)}
