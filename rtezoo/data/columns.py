"""Finds the columns that hold the texts, the label and any ids."""

import functools
import re
from collections.abc import Mapping, Sequence
from itertools import chain

from rtezoo.data.layouts import PAIRS, Layout
from rtezoo.errors import DataError, argument, suggest

_OUTPUT_NAME = re.compile(r"prediction(_\d+)?|p_.+|teacher[ _.-](p[ _.-].+|score)", re.IGNORECASE)
_SCORE_NAME = re.compile(r"score(_\d+)?")


class IfPresent(dict[str, str]):
    """The `columns` that a run remembers, which apply only to a table that has them.

    A table has them if it has the columns of text. Numbers apply only where no usual names are
    found, and nothing applies to plain tuples.
    """


class Columns:
    """Picks a column for each role: the one that the user named, or else one with a usual name.

    Args:
        given: Maps a role to a column's name, its 1-based number, or a path such as `data.text`.
            "-" says that an optional role has no column.
        layout: The roles.
        labelled: Whether the label will be used.
    """

    def __init__(
        self, given: Mapping[str, str] | None = None, layout: Layout = PAIRS, labelled: bool = True
    ) -> None:
        self.layout, self.labelled = layout, labelled
        self.given = {role: str(column).strip() for role, column in (given or {}).items()}
        self._remembered: dict[str, str] = {}
        self._has_texts: dict[tuple[str, ...], bool] = {}
        if isinstance(given, IfPresent):
            self._remembered = {r: name for r, name in self.given.items() if r in layout.roles}
            self.given = {}
        for role, column in self.given.items():
            if role not in layout.roles:
                raise DataError(
                    f"`columns`: unknown role {role!r}. {suggest(str(role), layout.roles)}"
                )
            if column.isdecimal() and int(column) == 0:
                raise DataError(f"`columns`: the {role} is 0, but columns are counted from 1.")

    @property
    def header_optional(self) -> bool:
        """Whether the columns are given by number alone, so that a file needs no header."""
        return self._all_numbered(self.given or self._remembered)

    def is_header(self, cells: Sequence[str]) -> bool:
        """Tells whether a row of cells names the columns."""
        if self._all_numbered(self.given):
            usual = {*chain(*self.layout.text_names, *self.layout.label_names)}
            return len(usual.intersection(map(plain_name, cells))) >= len(self.layout.texts)
        if self.header_optional:  # Remembered numbers would fit any row.
            return self._text_places(cells) is not None
        return self.finds_texts(cells)

    def finds_texts(self, names: Sequence[str]) -> bool:
        """Tells whether each text has its column in a table with these names."""
        if (key := tuple(names)) not in self._has_texts:  # Each named tuple in a list asks.
            self._has_texts[key] = self.for_table(names)._text_places(names) is not None
        return self._has_texts[key]

    def is_escaped(self, names: Sequence[str]) -> bool:
        """Tells whether `predict` or `label` wrote the table, by the columns that they add."""
        return any(map(_OUTPUT_NAME.fullmatch, names)) or bool(_SCORE_NAME.fullmatch(names[-1]))

    def cells_needed(self, names: Sequence[str], where: str) -> int:
        """Returns how many cells a row must have to reach every column that is used."""
        finder = self.for_table(names)
        label = finder.label(names, where) if self.labelled else None
        return 1 + max(
            *finder.sentences(names, where), *finder.ids(names, where).values(), label or 0
        )

    def for_table(self, names: Sequence[str]) -> "Columns":
        """Returns the remembered columns, as if given, if the table has them; else these."""
        is_numbered = any(column.isdecimal() for column in self._remembered.values())
        if not self._remembered or (is_numbered and self._text_places(names)):
            return self
        given = {
            role: column
            for role, column in self._remembered.items()
            if role in self.layout.texts or _named(column, names)
        }
        finder = Columns(given, self.layout, self.labelled)
        return finder if finder._text_places(names) else self

    def sentences(self, names: Sequence[str], where: str) -> list[int]:
        """Returns the place of each of the layout's texts among `names`."""
        found, roles = self._text_places(names), self.layout.texts
        if found is None:
            raise self.no_header(names, where)
        places = [_only(*each, names, where) for each in zip(roles, found, strict=True)]
        if len(set(places)) < len(places) and len({self.path(role, names) for role in roles}) == 1:
            raise DataError(
                f"{where}: `columns` makes {names[places[0]]!r} both the {roles[0]} and the "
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
            elif self._is_asked_for(role):
                found[role] = self.named_place(role, names, where)
        return found

    def named_place(self, role: str, names: Sequence[str], where: str) -> int:
        """Returns the place of the column that was given for `role`."""
        if not (places := _named(self.given[role], names)):
            raise DataError(f"{where}: found no {self.describe(role)} among {_listed(names)}.")
        return _only(role, places, names, where)

    def path(self, role: str, names: Sequence[str]) -> tuple[str, ...]:
        """Returns the keys and indices that lead from the role's column to its value."""
        column = self.given.get(role, "")
        return () if _spelled(column, names) else tuple(column.split(".")[1:])

    def implied_order(self, names: Sequence[str], where: str) -> list[int]:
        """Returns the places of the texts in a table that has just those, under other names.

        They are taken as they stand, unless a name says otherwise. A role's own name settles the
        order, and any other name that speaks against it is an error.
        """
        roles, plain = self.layout.texts, [*map(plain_name, names)]
        if self.given or {*plain} & {"id", "idx", "index", *chain(*self.layout.label_names)}:
            raise self.no_header(names, where)
        places = [*range(len(roles))]
        if any(name in roles and name != role for name, role in zip(plain, roles, strict=True)):
            return places[::-1]
        for place, name in enumerate(plain):
            usual = {each.index(name) for each in self.layout.text_names if name in each}
            if usual and place not in usual and not {*plain} & {*roles}:
                raise self.no_header(names, where)
        return places

    def needs_label(self, names: Sequence[str]) -> bool:
        """Whether labelled rows with these columns are at fault if they have no label column."""
        replaced = any(plain_name(name).startswith(self.layout.or_else) for name in names)
        return (self.layout.needs_label and not replaced) or self._is_asked_for("label")

    def no_header(self, names: Sequence[str], where: str) -> DataError:
        """Returns the error for columns among which a text is missing."""
        missing = [
            self.describe(role)
            for i, role in enumerate(self.layout.texts)
            if not self._places(role, [usual[i] for usual in self.layout.text_names], names)
        ]
        roles = [*self.layout.texts, "label"][: 3 if self.layout.label_names[0] else -1]
        named = argument("columns", dict.fromkeys(roles, "NAME"))
        numbered = argument("columns", {role: number for number, role in enumerate(roles, 1)})
        return DataError(
            f"{where}: found no {' or '.join(missing) or 'matching pair of sentence columns'} "
            f"among {_listed(names)}. Name the columns with {named}, or number them if there is "
            f"no header: {numbered}."
        )

    def no_label(self, names: Sequence[str], where: str) -> DataError:
        """Returns the error for columns among which the label is missing."""
        return DataError(
            f"{where}: found no {self.describe('label')} among {_listed(names)}. Name or number it "
            f"with {argument('columns', {'label': 'COLUMN'})}. Pairs without labels can only be "
            "predicted."
        )

    def describe(self, role: str) -> str:
        return f"{role} column" + (f" {self.given[role]!r}" if role in self.given else "")

    def _all_numbered(self, columns: Mapping[str, str]) -> bool:
        has_texts = {*self.layout.texts} <= columns.keys()
        return has_texts and all(column.isdecimal() or column == "-" for column in columns.values())

    def _is_asked_for(self, role: str) -> bool:
        return self.given.get(role, "-") != "-"

    def _text_places(self, names: Sequence[str]) -> list[list[int]] | None:
        for usual in self.layout.text_names:
            roles = zip(self.layout.texts, usual, strict=True)
            if all(places := [self._places(role, [name], names) for role, name in roles]):
                return places
        return None

    def _places(self, role: str, usual: Sequence[str], names: Sequence[str]) -> list[int]:
        if role in self.given:
            return _named(self.given[role], names)
        taken = {place for column in self.given.values() for place in _named(column, names)}
        return [i for i, name in enumerate(names) if i not in taken and plain_name(name) in usual]


@functools.lru_cache(1024)
def plain_name(name: str) -> str:
    """Returns a name without what people type differently: case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def _named(column: str, names: Sequence[str]) -> list[int]:
    """Returns the places of a column, or of the one that a dotted path starts from."""
    if column == "-":
        return []
    if column.isdecimal():
        return [int(column) - 1] if int(column) <= len(names) else []
    return _spelled(column, names) or _spelled(column.partition(".")[0], names)


def _spelled(column: str, names: Sequence[str]) -> list[int]:
    exact = [i for i, name in enumerate(names) if name == column]
    return exact or [i for i, name in enumerate(names) if plain_name(name) == plain_name(column)]


def _only(role: str, places: list[int], names: Sequence[str], where: str) -> int:
    if len(places) > 1:
        rivals = " and ".join(f"{i + 1} ({names[i]!r})" for i in places)
        raise DataError(
            f"{where}: columns {rivals} could each be the {role}. "
            f"Choose one, as in {argument('columns', {role: places[0] + 1})}."
        )
    return places[0]


def _listed(names: Sequence[str]) -> str:
    shown = [name if len(name) <= 40 else f"{name[:37]}..." for name in names[:20]]
    return f"{shown}" + (" and more" if len(names) > 20 else "")
