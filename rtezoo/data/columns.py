"""Finds the columns that hold the texts, the label and any ids."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

from rtezoo.data.layouts import PAIRS, Layout
from rtezoo.errors import DataError, suggest


class Columns:
    """Picks a column for each role: the one that the user named, or else one with a usual name."""

    def __init__(self, given: Mapping[str, str] | None = None, layout: Layout = PAIRS) -> None:
        self.layout = layout
        self._given = {role: str(column).strip() for role, column in (given or {}).items()}
        for role, column in self._given.items():
            if role not in layout.roles:
                nearest = suggest(str(role), layout.roles)
                raise DataError(f"--columns: unknown role {role!r}. {nearest}")
            if column.isdecimal() and int(column) == 0:
                raise DataError(f"--columns: got {role}:0, but columns are counted from 1.")

    @property
    def numbered(self) -> bool:
        """Whether the columns are given by number alone, so that a file needs no header."""
        return {*self.layout.texts} <= self._given.keys() and all(
            column.isdecimal() for column in self._given.values()
        )

    def needs_label(self, names: Sequence[str]) -> bool:
        """Whether labelled rows with these columns are at fault if they have no label column."""
        replaced = any(plain_name(name).startswith(self.layout.or_else) for name in names)
        return (self.layout.needs_label and not replaced) or "label" in self._given

    def is_header(self, cells: Sequence[str]) -> bool:
        """Tells whether a row of cells names the columns."""
        if self.numbered:
            usual = {*chain(*self.layout.text_names, *self.layout.label_names)}
            return len(usual.intersection(map(plain_name, cells))) >= len(self.layout.texts)
        return self._sentence_places(cells) is not None

    def sentences(self, names: Sequence[str], where: str) -> list[int]:
        """Returns the place of each of the layout's texts among `names`."""
        found, roles = self._sentence_places(names), self.layout.texts
        if found is None:
            raise self.no_sentences(names, where)
        places = [_only(*each, names, where) for each in zip(roles, found, strict=True)]
        if len(set(places)) < len(places):
            raise DataError(
                f"{where}: --columns makes {names[places[0]]!r} both the {roles[0]} and the "
                f"{roles[1]}. Name two different columns."
            )
        return places

    def label(self, names: Sequence[str], where: str) -> int | None:
        """Returns the place of the label among `names`, if there is one."""
        for usual in self.layout.label_names:
            if places := self._places("label", usual, names):
                return _only("label", places, names, where)
        return None

    def ids(self, names: Sequence[str], where: str) -> dict[str, int]:
        """Returns the place of each of the layout's ids that is among `names`."""
        found = {}
        for role, usual in self.layout.id_names.items():
            if places := next(filter(None, (self._places(role, [u], names) for u in usual)), None):
                found[role] = _only(role, places, names, where)
            elif role in self._given:
                raise DataError(f"{where}: found no {self._describe(role)} among {_listed(names)}.")
        return found

    def no_sentences(self, names: Sequence[str], where: str) -> DataError:
        """Returns the error for columns among which a sentence is missing."""
        missing = [
            self._describe(role)
            for i, role in enumerate(self.layout.texts)
            if not self._places(role, [usual[i] for usual in self.layout.text_names], names)
        ]
        roles = [*self.layout.texts, "label"][: 3 if self.layout.label_names[0] else -1]
        named = ",".join(f"{role}:NAME" for role in roles)
        numbered = ",".join(f"{role}:{number}" for number, role in enumerate(roles, 1))
        return DataError(
            f"{where}: found no {' or '.join(missing) or 'matching pair of sentence columns'} "
            f"among {_listed(names)}. Name the columns with --columns={named}, or number them if "
            f"there is no header: --columns={numbered}."
        )

    def no_label(self, names: Sequence[str], where: str) -> DataError:
        """Returns the error for columns among which the label is missing."""
        return DataError(
            f"{where}: found no {self._describe('label')} among {_listed(names)}. Name or number "
            "it with --columns=label:COLUMN. Pairs without labels can only be predicted."
        )

    def _describe(self, role: str) -> str:
        return f"{role} column" + (f" {self._given[role]!r}" if role in self._given else "")

    def _sentence_places(self, names: Sequence[str]) -> list[list[int]] | None:
        for usual in self.layout.text_names:
            roles = zip(self.layout.texts, usual, strict=True)
            if all(places := [self._places(role, [name], names) for role, name in roles]):
                return places
        return None

    def _places(self, role: str, usual: Sequence[str], names: Sequence[str]) -> list[int]:
        if role in self._given:
            return _named(self._given[role], names)
        taken = {place for column in self._given.values() for place in _named(column, names)}
        return [i for i, name in enumerate(names) if i not in taken and plain_name(name) in usual]


def plain_name(name: str) -> str:
    """Returns a name without what people type differently: case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def _named(column: str, names: Sequence[str]) -> list[int]:
    if column.isdecimal():
        return [int(column) - 1] if int(column) <= len(names) else []
    exact = [i for i, name in enumerate(names) if name == column]
    return exact or [i for i, name in enumerate(names) if plain_name(name) == plain_name(column)]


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
