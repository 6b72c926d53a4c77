"""Small changes to entailed pairs, which the teacher labels."""

import calendar
import re
from collections.abc import Callable, Sequence
from random import Random

from tools.cross_encoder_en.sets import Row, pair, row_of

NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})*\b")
CALENDAR = [*calendar.month_name[1:]], [*calendar.day_name]
_NUMBER = re.compile(r"(?<![\w.,])\d+(?!\w)")
_DATE = re.compile(r"\b(?:{})\b".format("|".join(CALENDAR[0] + CALENDAR[1])))
_AUXILIARY = re.compile(r"\b(is|are|was|were|will|should|would|could|must)\b(?! n[o'])(?!')")
_NEGATION = re.compile(r" (?:not|never)\b")


def edited(rows: Sequence[Row], each: int, random: Random) -> list[Row]:
    """Returns up to `each` pairs with another number, date or name, a negation, or reversed."""
    entailed = [pair(row) for row in rows if row["label"] == "entailment"]
    entailed += [(premise, premise) for premise, _ in entailed[::4] if len(premise) < 140]
    names = sorted({name for premise, _ in entailed for name in NAME.findall(premise)})

    def replacing(
        pattern: re.Pattern[str], other: Callable[[str], str]
    ) -> Callable[..., Row | None]:
        def edit(premise: str, hypothesis: str) -> Row | None:
            shared = [found for found in pattern.finditer(hypothesis) if found[0] in premise]
            if not shared:
                return None
            start, end = (found := random.choice(shared)).span()
            return row_of(premise, hypothesis[:start] + other(found[0]) + hypothesis[end:])

        return edit

    def other_number(text: str) -> str:
        number = int(text)
        near = abs(number + random.choice([-1, 1]) * random.randint(1, 9))
        return str(
            near if 1000 < number < 2100 else random.choice([near, 2 * number + 1, 10 * number])
        )

    def other_date(text: str) -> str:
        return random.choice([each for each in CALENDAR[text in CALENDAR[1]] if each != text])

    def negated(premise: str, hypothesis: str) -> Row | None:
        sides = random.choice([(0, 1), (0, 1), (1, 0), (1, 1)])
        texts = [_negated(t) if s else t for t, s in zip((premise, hypothesis), sides, strict=True)]
        return row_of(*texts) if all(texts) else None

    edits = (
        replacing(_NUMBER, other_number),
        replacing(_DATE, other_date),
        replacing(NAME, lambda _: random.choice(names)),
        negated,
        lambda premise, hypothesis: row_of(hypothesis, premise),
    )
    made: list[Row] = []
    for edit in edits:
        random.shuffle(entailed)
        made += [*filter(None, (edit(*texts) for texts in entailed))][:each]
    return made


def _negated(text: str) -> str:
    """Takes a negation out or puts one in. It returns nothing where it can do neither."""
    for pattern, replacement in ((_NEGATION, ""), (_AUXILIARY, r"\1 not")):
        if pattern.search(text):
            return pattern.sub(replacement, text, count=1)
    return ""
