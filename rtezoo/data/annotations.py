"""What tables say about their pairs: labels, a teacher's outputs and splits, for any task."""

import re
from array import array
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from rtezoo.data.columns import IfPresent, plain_name
from rtezoo.data.labels import LabelTally, mapped
from rtezoo.data.soft_labels import TeacherColumns
from rtezoo.data.splits import SPLITS, Mask, SplitColumn
from rtezoo.data.tables import Row
from rtezoo.progress import log

_NO_WORDS = re.compile(r"[\W\d_]*|=[A-Z]+\(.*")
_COUNT = re.compile(r"=|.*\d")
_TOTAL = re.compile(
    r"(grand|sub)?(totals?|sum|count|average|mean)(rows|pairs|general|général)?"
    r"|(gesamt|zwischen)?(summe|ergebnis)|gesamt|anzahl|totale|totaal|somme|suma|soma|summa|razem"
    r"|toplam|итого|всего|合计|总计|合計|総計|합계"
)
_ROWS_A_LABEL = 5
_Teacher = TypeVar("_Teacher", bound=TeacherColumns)

_SHORT_PAIR = 512  # Characters. No model is short of memory for so few.


class Annotations(Generic[_Teacher]):
    """Collects all but the texts from the rows of one source after another, which it reads once.

    Rows are numbered as `read` yields them.

    Attributes:
        tally: The labels' spellings.
        teacher: The teacher's outputs, if they are wanted.
        long_texts: The texts that may have too many tokens, each with its file and line.
        lines: The file and line of each pair that is not short, by its `hash`.
        sources: Each source's name and rows.
    """

    def __init__(
        self,
        columns: Mapping[str, str] | None,
        label_map: Mapping[Any, Any] | None,
        teacher: _Teacher | None = None,
    ) -> None:
        self.tally, self.teacher = LabelTally(label_map), teacher
        self.long_texts: dict[str, str] = {}
        self.lines: dict[int, str] = {}
        self.sources: list[tuple[str, slice]] = []
        self._names_split = "split" in (columns or {}) and not isinstance(columns, IfPresent)
        self._spellings = array("i")
        self._splits: list[SplitColumn] = []
        self._totals: list[int] = []

    def read(self, source: str, rows: Iterable[Row]) -> Iterator[Row]:
        """Yields `rows`, less those that call themselves totals."""
        start, splits = len(self._spellings), SplitColumn(source, self._names_split)
        wordless: dict[int, str] = {}
        for row in rows:
            is_pair = (row.first[:1].isalpha() and row.second[:1].isalpha()) or _has_words(row)
            if not is_pair:
                if _is_total(row):
                    log.info(f"{row.where}: passing over a total.")
                    continue
                wordless[len(self._spellings)] = row.where
            self._spellings.append(self.tally.add(row.label or "", row.where))
            splits.add(row.ids.get("split", ""), row.where, is_pair)
            if len(row.first) + len(row.second) > _SHORT_PAIR:
                self.lines.setdefault(hash(row.pair), row.where)
                self.long_texts.update(row.long_texts())
            if self.teacher:
                self.teacher.add(row, self.tally.is_skipped(row.label))
            yield row
        self.sources.append((source, slice(start, len(self._spellings))))
        self._splits.append(splits)
        if 0 < len(wordless) < len(self._spellings) - start:
            self._find_totals(start, wordless)

    @property
    def spellings(self) -> NDArray[np.int32]:
        """Each row's label, by its number in `tally`."""
        return np.array(self._spellings, np.int32)

    @property
    def is_pair(self) -> Mask:
        """Marks all rows but totals."""
        return ~np.isin(np.arange(len(self._spellings)), self._totals)

    @property
    def has_label(self) -> Mask:
        return np.array([name is not None for name in self.tally.names], bool)[self.spellings]

    @property
    def has_soft_label(self) -> Mask:
        return self.teacher.answered if self.teacher else np.zeros(len(self._spellings), bool)

    def splits(self, wanted: str | None, needs_label: bool = True) -> dict[str | None, Mask]:
        """Marks the rows to use as the split `wanted`, or all rows for None.

        With "train" come the "dev" and "test" rows of any split column, if they can be scored.
        """
        is_pair = self.is_pair
        if wanted is None:
            return {None: is_pair}
        labelled = is_pair & (self.has_label | (not needs_label))
        usable = labelled | self.has_soft_label
        marks = {name: np.zeros(len(is_pair), bool) for name in SPLITS}
        for (_, rows), column in zip(self.sources, self._splits, strict=True):
            for name, marked in column.rows_for(wanted, usable[rows]).items():
                marks[name][rows] = marked
        return {
            name: rows & is_pair
            for name, rows in marks.items()
            if name == wanted or (labelled if name == "test" else usable)[rows].any()
        }

    def neutral_as_rest(self) -> Mask:
        """Marks the rows whose neutral stands for all that is not entailment, as in SciTail."""
        spellings, is_pair = self.spellings, self.is_pair
        marks = np.zeros(len(spellings), bool)
        for source, rows in self.sources:
            counts = np.bincount(spellings[rows][is_pair[rows]], minlength=len(self.tally.names))
            if neutral := self.tally.neutral_as_rest(counts.tolist()):
                marks[rows] = np.isin(spellings[rows], neutral)
                log.info(
                    f"{source} has no contradictions, so its neutral is taken for anything but "
                    f"entailment; {mapped('neutral', 'neutral')} takes it as it stands."
                )
        return marks

    def held_out(self) -> Mask:
        """Marks the rows that are not for training: all of a source that has no splits."""
        parts = (column.marks().get("train") for column in self._splits)
        marks = self.is_pair
        for (_, rows), is_train in zip(self.sources, parts, strict=True):
            if is_train is not None:
                marks[rows] &= ~is_train
        return marks

    def _find_totals(self, start: int, wordless: Mapping[int, str]) -> None:
        """In any language, a total lacks a text, and its count is a label that no pair has."""
        spellings = np.array(self._spellings[start:])
        counts, names = np.bincount(spellings), self.tally.names
        of_pairs = {*np.unique(np.delete(spellings, [row - start for row in wordless])).tolist()}
        labels = [name for spelling in of_pairs if (name := names[spelling])]
        are_words = not any(map(_COUNT.match, labels))
        is_large = len(spellings) >= _ROWS_A_LABEL * len(labels)
        for row, where in wordless.items():
            spelling = self._spellings[row]
            is_odd = spelling not in of_pairs and _COUNT.match(names[spelling] or "")
            if labels and is_odd and (are_words or (is_large and counts[spelling] == 1)):
                log.info(f"{where}: passing over a total.")
                self._totals.append(row)


def _has_words(row: Row) -> bool:
    return not any(map(_NO_WORDS.fullmatch, row.pair))


def _is_total(row: Row) -> bool:
    is_named = any(_TOTAL.fullmatch(plain_name(text[:40])) for text in row.pair)
    return is_named and (not row.label or bool(_COUNT.match(row.label)))
