"""Labelled pairs in memory, with each distinct sentence stored once."""

import hashlib
import logging
from array import array
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rtezoo.data.labels import LabelTally
from rtezoo.data.layouts import PAIRS, TAUGHT_PAIRS
from rtezoo.data.soft_labels import TeacherColumns
from rtezoo.data.tables import Source, describe_sources, prefixes, read_rows, separate, source_name
from rtezoo.errors import DataError
from rtezoo.text.labels import label_key, label_places

_log = logging.getLogger("rtezoo")


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled sentence pairs.

    Attributes:
        texts: The distinct sentences.
        first: Each pair's premise, as an index into `texts`.
        second: Each pair's hypothesis, as an index into `texts`.
        labels: The names of the classes.
        targets: Each pair's class, as an index into `labels`; -1 if only a teacher has answered.
        skipped: How many unlabelled rows were left out.
        source: The names of the files, without their folders.
        origins: The file and line where each label first stood.
        long_texts: The texts that may have too many tokens, each with its file and line.
        teacher: Any teacher's probabilities, `(pairs, labels)`, NaN where it has not answered.
        augmented: Whether some of the pairs were made from others.
    """

    texts: list[str] = field(repr=False)
    first: NDArray[np.int32] = field(repr=False)
    second: NDArray[np.int32] = field(repr=False)
    labels: tuple[str, ...]
    targets: NDArray[np.int32] = field(repr=False)
    skipped: int
    source: str
    origins: Mapping[str, str] = field(default_factory=dict, repr=False)
    long_texts: Mapping[str, str] = field(default_factory=dict, repr=False)
    teacher: NDArray[np.float32] | None = field(default=None, repr=False)
    augmented: bool = False

    def __len__(self) -> int:
        return len(self.targets)

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Yields each pair's two sentences."""
        text = self.texts.__getitem__
        return zip(map(text, self.first), map(text, self.second), strict=True)

    def fingerprint(self) -> str:
        """Returns a SHA-256 of the pairs and their labels, in order, whatever file held them."""
        texts, labels = _digests(self.texts), _digests(map(label_key, self.labels))
        digest = hashlib.sha256()
        step = 1 << 16
        for start in range(0, len(self), step):
            rows = slice(start, start + step)
            parts = texts[self.first[rows]], texts[self.second[rows]], labels[self.targets[rows]]
            digest.update(np.hstack(parts).tobytes())
        if self.teacher is not None:
            digest.update(self.teacher.tobytes() + (self.targets < 0).tobytes())
        return digest.hexdigest()

    def best_targets(self) -> NDArray[np.int32]:
        """Returns `targets`, with the teacher's choice where there is no label."""
        if self.teacher is None:
            return self.targets
        return np.where(
            self.targets < 0, self.teacher.argmax(axis=1).astype(np.int32), self.targets
        )

    def without_teacher(self) -> Self:
        """Returns the pairs that have a label or, if none has, all with the teacher's choice."""
        if self.teacher is None:
            return self
        if (has_label := self.targets >= 0).any():
            return replace(self.select(has_label), teacher=None)
        _log.info(f"{self.source} has no labels, so the teacher's choices stand in for them.")
        return replace(self, targets=self.best_targets(), teacher=None)

    def count_shared(self, other: "Examples") -> int:
        """Counts the pairs of `other`, a smaller set, that are here too."""
        places = {text: place for place, text in enumerate(other.texts)}
        theirs = np.fromiter((places.get(text, -1) for text in self.texts), np.int64)
        first, second = theirs[self.first], theirs[self.second]
        ours = (first * len(places) + second)[(first >= 0) & (second >= 0)]
        return int(np.isin(other.first.astype(np.int64) * len(places) + other.second, ours).sum())

    def with_labels(self, labels: Iterable[str]) -> "Examples":
        """Returns these pairs with `targets` indexing `labels`, matched by name in any case."""
        labels = tuple(labels)
        places = label_places(self.labels, labels)
        new_targets = np.zeros(len(self.labels), np.int32)
        origins = {}
        for target in np.unique(self.targets):
            label = self.labels[target]
            where = self.origins.get(label, self.source)
            if (place := places[target]) is None:
                raise DataError(
                    f"{where}: unknown label {label!r}; expected one of {list(labels)}. Rename it "
                    f"with --label_map={label}:NAME, or skip its rows with --label_map={label}:-"
                )
            new_targets[target] = place
            origins[labels[place]] = where
        return replace(self, labels=labels, targets=new_targets[self.targets], origins=origins)

    def hold_out(self, share: float, seed: int) -> tuple[Self, Self]:
        """Splits into train and dev, with about `share` of the pairs in dev.

        Pairs with one premise stay together, and train keeps an example of every label.
        """
        if not 0 < share < 1:
            raise DataError(f"The share to hold out must lie between 0 and 1; got {share}.")
        premises, groups = np.unique(self.first, return_inverse=True)
        groups = np.random.default_rng(seed).permutation(len(premises))[groups]

        last_with_label = np.full(len(self.labels), -1)
        np.maximum.at(last_with_label, self.best_targets(), groups)
        is_scored = (self.targets >= 0) | (self.targets < 0).all()
        sizes = np.bincount(groups[is_scored], minlength=len(premises))
        free = np.setdiff1d(np.flatnonzero(sizes), last_with_label)
        if not free.size:
            raise DataError(
                f"{self.source}: too few pairs ({len(self)}) or distinct premises "
                f"({len(premises)}) to hold some out and still train on every label. Add more, "
                "or give a development set with --dev."
            )
        wanted = max(1, round(share * sizes.sum()))
        free = free[sizes[free] <= max(wanted, sizes[free].min())]
        chosen = free[: np.searchsorted(np.cumsum(sizes[free]), wanted) + 1]
        in_dev = np.isin(groups, chosen)
        return self.select(~in_dev), replace(self.select(in_dev).without_teacher(), skipped=0)

    def select(self, rows: NDArray[Any]) -> Self:
        """Keeps the marked or numbered pairs, and only their sentences."""
        first, second = self.first[rows], self.second[rows]
        used = np.zeros(len(self.texts), bool)
        used[first] = used[second] = True
        new_ids = np.cumsum(used, dtype=np.int32) - 1
        return replace(
            self,
            texts=[text for text, keep in zip(self.texts, used, strict=True) if keep],
            first=new_ids[first],
            second=new_ids[second],
            targets=self.targets[rows],
            teacher=None if self.teacher is None else self.teacher[rows],
        )


def read_examples(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    code_page: str | None = None,
    taught: bool = False,
) -> Examples:
    """Reads labelled pairs. Unlabelled rows are skipped and counted.

    Args:
        source: A path, a list of paths to join, a data frame or rows.
        columns: Maps `premise`, `hypothesis` or `label` to a column's name or 1-based number.
        label_map: Renames labels. A label renamed to `-` is skipped.
        code_page: The files' code page, if they are not in Unicode.
        taught: Read any teacher's probabilities too. A row that has them needs no label.
    """
    sources = separate(source)
    ids: dict[str, int] = {}
    first, second, spellings = array("i"), array("i"), array("i")
    tally = LabelTally(label_map)
    ends, long_texts, teacher = [], {}, TeacherColumns()
    for each, prefix in zip(sources, prefixes(sources), strict=True):
        layout = TAUGHT_PAIRS if taught else PAIRS
        for row in read_rows(
            each, columns=columns, code_page=code_page, layout=layout, prefix=prefix
        ):
            first.append(ids.setdefault(row.first, len(ids)))
            second.append(ids.setdefault(row.second, len(ids)))
            spellings.append(tally.add(row.label or "", row.where))
            long_texts.update(row.long_texts())
            if taught:
                teacher.add(row, tally.is_skipped(row.label))
        ends.append(len(spellings))

    known = [tally.add(label, where) for label, where in teacher.origins.items()]
    counts = np.bincount(spellings, minlength=max(known, default=0) + 1)
    counts[known] += 2 * (counts[known] < 2)  # A label that a teacher has too is no slip.
    origins, classes = tally.settle(counts.tolist() if spellings else [])
    targets = np.array(classes, np.int32)[np.asarray(spellings)]
    answers = teacher.probabilities([classes[spelling] for spelling in known], origins)
    usable = (targets >= 0) | teacher.answered
    for each, part in zip(sources, np.split(usable, ends[:-1]), strict=True):
        if not part.any():
            found = f"all {len(part):,} are marked -, -1 or empty" if len(part) else "it is empty"
            raise DataError(
                f"{source_name(each)}: no labelled rows ({found}). Give labelled pairs; those "
                "without labels can only be predicted."
            )
    examples = Examples(
        texts=list(ids),
        first=np.asarray(first, np.int32),
        second=np.asarray(second, np.int32),
        labels=tuple(origins),
        targets=targets,
        skipped=int((~usable).sum()),
        source=describe_sources(sources),
        origins=origins,
        long_texts=long_texts,
        teacher=answers,
        augmented=teacher.augmented,
    )
    return examples.select(usable) if examples.skipped else examples


def _digests(texts: Iterable[str]) -> NDArray[np.uint8]:
    joined = bytearray()
    for text in texts:
        joined += hashlib.sha256(text.encode()).digest()[:16]
    return np.frombuffer(joined, np.uint8).reshape(-1, 16)
