"""Decides which label cells are one class, which are no class, and the order of the classes."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from rtezoo.errors import DataError, argument
from rtezoo.formats.cells import Category, cell_text
from rtezoo.progress import log
from rtezoo.text.labels import (
    ENTAILMENT,
    NEUTRAL,
    STANDARD_LABELS,
    label_key,
    label_keys,
    spelling_key,
    tidy_label,
)

MOST_LABELS = 1000
MOST_FRACTIONS = 10
"""More distinct labels than this with a decimal part are taken for scores."""

TWO_WAY_ROWS = 20
"""A three-way sample of this size all but surely has a contradiction."""

_MINUS_ONE_SHARE = 0.15
_ROWS_A_LABEL = 5
_NO_VALUE = re.compile(r"nan|n/?a|<na>|null|none|-?inf|#n/a|#[a-z/0]+[!?]")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")


class LabelTally:
    """Numbers the spellings in a label column as it is read, and then settles the classes.

    Attributes:
        names: What the label map makes of each spelling, or None if that is no label.
        codes: For each label that a table stores as a number, by its key, that number.
    """

    def __init__(self, label_map: Mapping[object, object] | None = None) -> None:
        self._map = {
            spelling_key(cell_text(old, "label", "`label_map`")): tidy_label(
                cell_text(new, "label", "`label_map`")
            )
            for old, new in (label_map or {}).items()
        }
        self.names: list[str | None] = []
        self.codes: dict[str, str] = {}
        self._ids: dict[str, int] = {}
        self._categories: dict[tuple[str, int], str] = {}
        self._origins: list[str] = []
        self._classes: set[str] = set()
        self._fractions = 0

    def add(self, spelling: str, where: str) -> int:
        """Returns the number of a spelling, which is new if it has not been seen."""
        if isinstance(spelling, Category):
            spelling = self._name_or_code(spelling, where)
        if spelling not in self._ids:
            name = self.name(spelling)
            if name is not None and label_key(name) not in self._classes:
                self._add_class(name, where)
            self._ids[spelling] = len(self._ids)
            self.names.append(name)
            self._origins.append(where)
        return self._ids[spelling]

    @property
    def spellings(self) -> list[str]:
        return [*self._ids]

    @property
    def keys(self) -> list[str | None]:
        """The class of each spelling, or None if it is no label."""
        names = [name for name in self.names if name is not None]
        keys = iter(label_keys(names))
        return [None if name is None else next(keys) for name in self.names]

    def settle(self, counts: Sequence[int]) -> tuple[dict[str, str], list[int]]:
        """Settles the classes of some rows, given how many of them have each spelling.

        Returns:
            The labels in order, each with where it first stood, and for each spelling the
            index of its label, or -1 if it has none.
        """
        spellings: dict[str, Counter[str]] = {}
        origins: dict[str, str] = {}
        each = zip(self.names, keys := self.keys, self._origins, counts, strict=True)
        for name, key, origin, count in each:
            if name and key and count:
                spellings.setdefault(key, Counter())[name] += count
                origins.setdefault(key, origin)
        counted = {s: count for s, count in zip(self._ids, counts, strict=True) if count}
        self._check_minus_one(counted)
        self._check_no_values(counted, spellings.keys())
        places = {key: place for place, key in enumerate(_in_order(spellings))}
        lone = [key for key in places if spellings[key].total() == 1]
        if lone and sum(counts) >= _ROWS_A_LABEL * len(places):
            (label,) = spellings[lone[0]]
            log.warning(
                f"{origins[lone[0]]}: no other row has the label {label!r}. If it is a slip, "
                f"rename it with {mapped(label, 'NAME')} or skip it with {mapped(label, '-')}."
            )
        labels = {
            key if key in STANDARD_LABELS else spellings[key].most_common(1)[0][0]: origins[key]
            for key in places
        }
        return labels, [places.get(key or "", -1) for key in keys]

    def neutral_as_rest(self, counts: Sequence[int]) -> list[int]:
        """Returns the spellings of neutral if, in a source with these counts, it is two-way's rest.

        SciTail calls all that is not entailed neutral. It is known by its `entails`, or by having
        too many rows to lack contradictions by chance.
        """
        keys = {n: key for n, key in enumerate(self.keys) if key and counts[n]}
        if {*keys.values()} != {ENTAILMENT, NEUTRAL} or NEUTRAL in self._map:
            return []
        is_scitail = any(spelling_key(self.names[n]) == "entails" for n in keys)
        if is_scitail or sum(counts[n] for n in keys) >= TWO_WAY_ROWS:
            return [n for n, key in keys.items() if key == NEUTRAL]
        return []

    def name(self, spelling: str) -> str | None:
        """Returns what the label map makes of a spelling, or None if that is no label."""
        name = self._mapped(spelling)
        if name is None:
            name = "-" if spelling_key(spelling) == "-1" else spelling
        return None if name in ("", "-") else name

    def is_skipped(self, spelling: str | None) -> bool:
        """Whether the label map asks to leave out the rows that have this label."""
        if isinstance(spelling, Category):
            spelling = self._name_or_code(spelling, "")
        return bool(self._map and spelling) and self._mapped(str(spelling)) in ("", "-")

    def _mapped(self, spelling: str) -> str | None:
        """`contradiction` in the map covers `contradictory`, but not the other way round."""
        return self._map.get(spelling_key(spelling), self._map.get(label_key(spelling)))

    def _name_or_code(self, label: Category, where: str) -> str:
        """The map may rename a label by its code, but a map made for another file's order must not
        turn one of the three usual labels into another.
        """
        if (key := (str(label), label.code)) not in self._categories:
            name, code = key[0], str(label.code)
            self.codes.setdefault(label_key(name), code)
            by_code = self._map.get(code) if self._mapped(name) is None else None
            both = {label_key(name), label_key(by_code)}
            if len(both) == 2 and both <= {*STANDARD_LABELS[:3]}:
                log.warning(
                    f"{where}: the file says that {code} is {name}, so it is not renamed to "
                    f"{by_code}. To rename it even so, give {mapped(name, str(by_code))}."
                )
                by_code = None
            self._categories[key] = name if by_code is None else code
        return self._categories[key]

    def _add_class(self, name: str, where: str) -> None:
        self._classes.add(label_key(name))
        self._fractions += bool(_NUMBER.fullmatch(name)) and not name.lstrip("+-").isdecimal()
        if len(self._classes) > MOST_LABELS:
            found = f"more than {MOST_LABELS:,} distinct values"
        elif self._fractions > MOST_FRACTIONS:
            found = f"more than {MOST_FRACTIONS} distinct fractions"
        else:
            return
        raise DataError(
            f"{where}: the label column has {found}, such as {name[:40]!r}, so it holds scores or "
            f"text and not classes. Choose another with {argument('columns', {'label': 'NAME'})}, "
            "or group the values."
        )

    def _check_no_values(self, spellings: Collection[str], classes: Collection[str]) -> None:
        """Refuses to guess whether `NA` or `#REF!`, among numbers or NLI names, is a class."""
        doubtful = [
            spelling
            for spelling in spellings
            if _NO_VALUE.fullmatch(key := spelling_key(spelling)) and key not in self._map
        ]
        others = {*classes} - {*map(label_key, doubtful)}
        if (
            doubtful
            and others
            and all(_NUMBER.fullmatch(k) or k in STANDARD_LABELS for k in others)
        ):
            label = doubtful[0]
            raise DataError(
                f"{self._origins[self._ids[label]]}: the label {label!r} looks like a missing "
                f"value. Skip those rows with {mapped(label, '-')} or keep them with "
                f"{mapped(label, 'NAME')}."
            )

    def _check_minus_one(self, counts: Mapping[str, int]) -> None:
        """Refuses to skip `-1` where it looks like a class rather than a missing label."""
        minus_one = [spelling for spelling in counts if spelling_key(spelling) == "-1"]
        others = {spelling_key(s).lstrip("+") for s in counts if self.name(s) is not None}
        if not minus_one or "-1" in self._map or not others:
            return
        count, total = sum(map(counts.__getitem__, minus_one)), sum(counts.values())
        where = self._origins[self._ids[minus_one[0]]]
        is_common = count > _MINUS_ONE_SHARE * total
        if others == {"1"} or (is_common and (count >= 3 or others <= {"0", "1"})):
            raise DataError(
                f"{where}: the label -1 usually marks an unlabelled row, but here it looks like a "
                f"class ({count:,} of {total:,} rows). Keep those rows with "
                f"{mapped('-1', 'NAME')}, or skip them with {mapped('-1', '-')}."
            )
        if others <= {"0", "1"}:
            log.warning(
                f"{where}: skipping the rows labelled -1 ({count:,}). If -1 is a class, keep them "
                f"with {mapped('-1', 'NAME')}."
            )


def mapped(label: str, name: str) -> str:
    """Writes, for a message, the argument that renames one label."""
    return argument("label_map", {str(label): name})


def _in_order(keys: Collection[str]) -> list[str]:
    if all(key in STANDARD_LABELS for key in keys):
        return sorted(keys, key=STANDARD_LABELS.index)
    numbers = {key: float(key.replace(",", ".")) for key in keys if _NUMBER.fullmatch(key)}
    return sorted(keys, key=lambda key: (key not in numbers, numbers.get(key, 0), key))
