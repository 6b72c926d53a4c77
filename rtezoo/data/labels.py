"""Decides which label cells are one class, which are no class, and the order of the classes."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping

from rtezoo.config import NLI_LABELS
from rtezoo.errors import DataError
from rtezoo.formats.cells import cell_text
from rtezoo.text.labels import label_key, tidy_label

MOST_LABELS = 1000
MOST_FRACTIONS = 10
"""More distinct labels than this with a decimal part are taken for scores."""

_MINUS_ONE_SHARE = 0.15
_ROWS_A_LABEL = 5
_NO_VALUE = re.compile(r"nan|n/?a|<na>|null|none|-?inf|#n/a|#[a-z/0]+[!?]")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")

_log = logging.getLogger("rtezoo")


class LabelTally:
    """Numbers the spellings in a label column as it is read, and then settles the classes."""

    def __init__(self, label_map: Mapping[object, object] | None = None) -> None:
        self._map = {
            label_key(cell_text(old, "label", "--label_map")): tidy_label(
                cell_text(new, "label", "--label_map")
            )
            for old, new in (label_map or {}).items()
        }
        self._ids: dict[str, int] = {}
        self._names: list[str | None] = []
        self._origins: list[str] = []
        self._classes: set[str] = set()
        self._fractions = 0

    def add(self, spelling: str, where: str) -> int:
        """Returns the number of a spelling, which is new if it has not been seen."""
        if spelling not in self._ids:
            name = self.name(spelling)
            if name is not None and label_key(name) not in self._classes:
                self._add_class(name, where)
            self._ids[spelling] = len(self._ids)
            self._names.append(name)
            self._origins.append(where)
        return self._ids[spelling]

    def settle(self, counts: list[int]) -> tuple[dict[str, str], list[int]]:
        """Settles the classes, given how many rows had each spelling.

        Returns:
            The labels in order, each with where it first stood, and for each spelling the
            index of its label, or -1 if its rows are unlabelled.
        """
        self._check_minus_one(counts)
        self._check_no_values()
        spellings: dict[str, Counter[str]] = {}
        origins: dict[str, str] = {}
        for name, origin, count in zip(self._names, self._origins, counts, strict=True):
            if name is not None:
                spellings.setdefault(label_key(name), Counter())[name] += count
                origins.setdefault(label_key(name), origin)
        keys = _in_order(spellings)
        lone = [key for key in keys if spellings[key].total() == 1]
        if lone and sum(counts) >= _ROWS_A_LABEL * len(keys):
            _log.warning(
                "%s: no other row has the label %r. If it is a slip, a header or a total, rename "
                "it with --label_map=LABEL:NAME or skip it with --label_map=LABEL:-",
                origins[lone[0]],
                *spellings[lone[0]],
            )
        labels = {
            key if key in NLI_LABELS else spellings[key].most_common(1)[0][0]: origins[key]
            for key in keys
        }
        return labels, [-1 if name is None else keys.index(label_key(name)) for name in self._names]

    def name(self, spelling: str) -> str | None:
        """Returns what the label map makes of a spelling, or None if that is no label."""
        key = label_key(spelling)
        name = self._map.get(key, "-" if key == "-1" else spelling)
        return None if name in ("", "-") else name

    def is_skipped(self, spelling: str | None) -> bool:
        """Whether the label map asks to leave out the rows that have this label."""
        return bool(self._map and spelling) and self._map.get(label_key(spelling)) in ("", "-")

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
            "text and not classes. Choose another with --columns=label:NAME, or group the values."
        )

    def _check_no_values(self) -> None:
        """Refuses to guess whether `NA` or `#REF!`, among numbers or NLI names, is a class."""
        doubtful = [
            spelling
            for spelling in self._ids
            if _NO_VALUE.fullmatch(key := label_key(spelling)) and key not in self._map
        ]
        others = self._classes - set(map(label_key, doubtful))
        if doubtful and others and all(_NUMBER.fullmatch(k) or k in NLI_LABELS for k in others):
            label = doubtful[0]
            raise DataError(
                f"{self._origins[self._ids[label]]}: the label {label!r} looks like a missing "
                f"value. Skip those rows with --label_map={label}:- or keep them with "
                f"--label_map={label}:NAME."
            )

    def _check_minus_one(self, counts: list[int]) -> None:
        """Refuses to skip `-1` where it looks like a class rather than a missing label."""
        ids = [number for spelling, number in self._ids.items() if label_key(spelling) == "-1"]
        if not ids or "-1" in self._map or not self._classes:
            return
        count, where = sum(counts[number] for number in ids), self._origins[ids[0]]
        others = {
            label_key(spelling).lstrip("+")
            for spelling, name in zip(self._ids, self._names, strict=True)
            if name is not None
        }
        is_common = count > _MINUS_ONE_SHARE * sum(counts)
        if others == {"1"} or (is_common and (count >= 3 or others <= {"0", "1"})):
            raise DataError(
                f"{where}: the label -1 usually marks an unlabelled row, but here it looks like a "
                f"class ({count:,} of {sum(counts):,} rows). Keep those rows with "
                "--label_map=-1:NAME, or skip them with --label_map=-1:-"
            )
        if others <= {"0", "1"}:
            _log.warning(
                "%s: skipping the rows labelled -1 (%d). If -1 is a class, keep them with "
                "--label_map=-1:NAME.",
                where,
                count,
            )


def _in_order(keys: Collection[str]) -> list[str]:
    if all(key in NLI_LABELS for key in keys):
        return sorted(keys, key=NLI_LABELS.index)
    numbers = {key: float(key.replace(",", ".")) for key in keys if _NUMBER.fullmatch(key)}
    return sorted(keys, key=lambda key: (key not in numbers, numbers.get(key, 0), key))
