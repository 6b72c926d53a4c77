"""Finds the columns that hold the two sentences and the label."""

import re
from collections.abc import Mapping, Sequence

from rtezoo.errors import DataError, suggest

ROLES = ("premise", "hypothesis", "label")

# Names are written as `_plain` leaves them. An earlier line wins over a later one.
_SENTENCE_NAMES = (
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("sentencea", "sentenceb"),
    ("sent1", "sent2"),
    ("s1", "s2"),
    ("text1", "text2"),
    ("texta", "textb"),
    ("question1", "question2"),
    ("1string", "2string"),
    ("text", "hypothesis"),
    ("context", "hypothesis"),
    ("evidence", "claim"),
    ("question", "sentence"),
    ("question", "answer"),
)
_LABEL_NAMES = (
    ("goldlabel", "raprapgoldlabel"),  # The second opens some copies of snli_1.0_train.txt.
    ("label",),
    ("entailmentlabel", "entailmentjudgment", "isduplicate"),
    ("labels", "gold", "class", "target", "relation", "quality"),
)
_USUAL_NAMES = frozenset(name for names in _SENTENCE_NAMES + _LABEL_NAMES for name in names)


class Columns:
    """Picks a column for each role: the one that the user named, or else one with a usual name."""

    def __init__(self, given: Mapping[str, str] | None = None) -> None:
        self._given = {role: str(column).strip() for role, column in (given or {}).items()}
        for role, column in self._given.items():
            if role not in ROLES:
                raise DataError(f"--columns: unknown role {role!r}. {suggest(str(role), ROLES)}")
            if column.isdecimal() and int(column) == 0:
                raise DataError(f"--columns: got {role}:0, but columns are counted from 1.")

    @property
    def numbered(self) -> bool:
        """Whether the columns are given by number alone, so that a file needs no header."""
        return {"premise", "hypothesis"} <= self._given.keys() and all(
            column.isdecimal() for column in self._given.values()
        )

    def is_header(self, cells: Sequence[str]) -> bool:
        """Tells whether a row of cells names the columns."""
        if self.numbered:
            return len(_USUAL_NAMES.intersection(map(_plain, cells))) >= 2
        return self._sentence_places(cells) is not None

    def sentences(self, names: Sequence[str], where: str) -> tuple[int, int]:
        """Returns the places of the premise and the hypothesis among `names`."""
        places = self._sentence_places(names)
        if places is None:
            raise self.no_sentences(names, where)
        first, second = (_only(role, places[i], names, where) for i, role in enumerate(ROLES[:2]))
        if first == second:
            raise DataError(
                f"{where}: --columns makes {names[first]!r} both the premise and the hypothesis. "
                "Name two different columns."
            )
        return first, second

    def label(self, names: Sequence[str], where: str) -> int | None:
        """Returns the place of the label among `names`, if there is one."""
        for usual in _LABEL_NAMES:
            if places := self._places("label", usual, names):
                return _only("label", places, names, where)
        return None

    def no_sentences(self, names: Sequence[str], where: str) -> DataError:
        """Returns the error for columns among which a sentence is missing."""
        missing = [
            self._describe(role)
            for i, role in enumerate(ROLES[:2])
            if not self._places(role, [pair[i] for pair in _SENTENCE_NAMES], names)
        ]
        return DataError(
            f"{where}: found no {' or '.join(missing) or 'matching pair of sentence columns'} "
            f"among {_listed(names)}. Name the columns with "
            "--columns=premise:NAME,hypothesis:NAME,label:NAME, or number them if there is no "
            "header: --columns=premise:1,hypothesis:2,label:3."
        )

    def no_label(self, names: Sequence[str], where: str) -> DataError:
        """Returns the error for columns among which the label is missing."""
        return DataError(
            f"{where}: found no {self._describe('label')} among {_listed(names)}. Name or number "
            "it with --columns=label:COLUMN. Pairs without labels can only be predicted."
        )

    def _describe(self, role: str) -> str:
        return f"{role} column" + (f" {self._given[role]!r}" if role in self._given else "")

    def _sentence_places(self, names: Sequence[str]) -> tuple[list[int], list[int]] | None:
        for premise, hypothesis in _SENTENCE_NAMES:
            first = self._places("premise", [premise], names)
            if first and (second := self._places("hypothesis", [hypothesis], names)):
                return first, second
        return None

    def _places(self, role: str, usual: Sequence[str], names: Sequence[str]) -> list[int]:
        if role in self._given:
            return _named(self._given[role], names)
        taken = {place for column in self._given.values() for place in _named(column, names)}
        return [i for i, name in enumerate(names) if i not in taken and _plain(name) in usual]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _named(column: str, names: Sequence[str]) -> list[int]:
    if column.isdecimal():
        return [int(column) - 1] if int(column) <= len(names) else []
    exact = [i for i, name in enumerate(names) if name == column]
    return exact or [i for i, name in enumerate(names) if _plain(name) == _plain(column)]


def _only(role: str, places: list[int], names: Sequence[str], where: str) -> int:
    if len(places) > 1:
        rivals = " and ".join(f"{i + 1} ({names[i]!r})" for i in places)
        raise DataError(
            f"{where}: columns {rivals} could each be the {role}. "
            f"Choose one, as in --columns={role}:{places[0] + 1}."
        )
    return places[0]


def _listed(names: Sequence[str]) -> str:
    shown = [name if len(name) <= 40 else f"{name[:37]}..." for name in names[:20]]
    return f"{shown}" + (" and more" if len(names) > 20 else "")
