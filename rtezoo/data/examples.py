"""Labelled pairs in memory, with each distinct sentence stored once."""

import hashlib
from array import array
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from rtezoo.data.annotations import Annotations
from rtezoo.data.labels import mapped
from rtezoo.data.layouts import PAIRS, SOFT_LABELLED_PAIRS
from rtezoo.data.soft_labels import TeacherProbabilities
from rtezoo.data.splits import Mask
from rtezoo.data.tables import Source, describe_sources, prefixes, separate, source_name
from rtezoo.data.triplets import read_pair_rows
from rtezoo.errors import DataError
from rtezoo.progress import log
from rtezoo.text.labels import (
    CONTRADICTION,
    ENTAILMENT,
    NEUTRAL,
    NOT_ENTAILMENT,
    STANDARD_LABELS,
    label_key,
    label_keys,
    label_places,
)

_E = TypeVar("_E", bound="Examples")


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled sentence pairs.

    Attributes:
        texts: The distinct sentences.
        first: Each pair's premise, as an index into `texts`.
        second: Each pair's hypothesis, as an index into `texts`.
        labels: The names of the classes.
        targets: Each pair's class, as an index into `labels`; -1 if only a teacher has answered,
            and `len(labels)` if it is known only to be not entailment.
        skipped: How many unlabelled rows were left out.
        source: The names of the files, without their folders.
        origins: The file and line where each label first stood.
        long_texts: The texts that may have too many tokens, each with its file and line.
        lines: The file and line of each pair that is not short, by its `hash`.
        teacher: Any teacher's probabilities, `(pairs, labels)`, NaN where it has not answered.
        augmented: Whether some of the pairs were made from others.
        two_way: Whether the labels only tell entailment from the rest.
        codes: The numbers under which a table stored its labels, by `label_key`.
        other_splits: With a split column's train rows, its "dev" and "test" rows.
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
    lines: Mapping[int, str] = field(default_factory=dict, repr=False)
    teacher: NDArray[np.float32] | None = field(default=None, repr=False)
    augmented: bool = False
    two_way: bool = False
    codes: Mapping[str, str] = field(default_factory=dict, repr=False)
    other_splits: Mapping[str, Self] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def target_names(self) -> tuple[str, ...]:
        """What `targets` index: `labels`, and `not_entailment` if some pairs say only that."""
        return self.labels + (NOT_ENTAILMENT,) * bool((self.targets == len(self.labels)).any())

    def label_sets(self) -> NDArray[np.bool_]:
        """Marks the labels that are right for each of `target_names`, `(targets, labels)`."""
        keys = np.array(label_keys(self.labels))
        return np.vstack([keys[:, None] == keys, keys != ENTAILMENT])[: len(self.target_names)]

    def accepted(self) -> NDArray[np.bool_]:
        """Marks the labels that are right for each pair, `(pairs, labels)`."""
        return self.label_sets()[self.targets]

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Yields each pair's two sentences."""
        text = self.texts.__getitem__
        return zip(map(text, self.first), map(text, self.second), strict=True)

    def where(self, row: int) -> str:
        """Returns the file and line of a long pair, and only the file of any other."""
        pair = self.texts[self.first[row]], self.texts[self.second[row]]
        return self.lines.get(hash(pair), self.source)

    def long_pairs(self) -> Iterator[tuple[tuple[str, str], str]]:
        """Yields the pairs that may take much memory, each with its file and line."""
        for pair in self.pairs() if self.lines else ():
            if where := self.lines.get(hash(pair)):
                yield pair, where

    def fingerprint(self) -> str:
        """Returns a SHA-256 of the pairs and their labels, in order, whatever file held them."""
        texts, labels = _digests(self.texts), _digests(map(label_key, self.target_names))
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
        log.info(f"{self.source} has no labels, so the teacher's choices stand in for them.")
        return replace(self, targets=self.best_targets(), teacher=None, two_way=False)

    def count_shared(self, other: "Examples") -> int:
        """Counts the pairs of `other`, a smaller set, that are here too."""
        places = {text: place for place, text in enumerate(other.texts)}
        theirs = np.fromiter((places.get(text, -1) for text in self.texts), np.int64)
        first, second = theirs[self.first], theirs[self.second]
        ours = (first * len(places) + second)[(first >= 0) & (second >= 0)]
        return int(np.isin(other.first.astype(np.int64) * len(places) + other.second, ours).sum())

    def with_labels(self, labels: Iterable[str]) -> "Examples":
        """Returns these pairs with a model's `labels`, matched by name in any spelling.

        Where either side is two-way, all that is not entailment matches.
        """
        labels, names = tuple(labels), self.target_names
        if all(label.isdecimal() for label in labels):
            names = tuple(self.codes.get(label_key(name), name) for name in names)
        places, ours, theirs = label_places(names, labels), label_keys(names), label_keys(labels)
        rest = [n for n, key in enumerate(theirs) if key != ENTAILMENT and ENTAILMENT in theirs]
        is_two_way_model = {theirs[n] for n in rest} in ({NEUTRAL}, {NOT_ENTAILMENT})
        is_standard = {*theirs} <= {*STANDARD_LABELS}
        new_targets = np.zeros(len(names), np.int32)
        origins, two_way = {}, False
        for target in np.unique(self.targets):
            label, place = names[target], places[target]
            where = self.origins.get(label, self.source)
            if rest and ours[target] in STANDARD_LABELS[1:] and (is_standard or place is None):
                if is_two_way_model:
                    place, two_way = rest[0], two_way or self.two_way or place is None
                elif self.two_way or ours[target] == NOT_ENTAILMENT:
                    place = len(labels) if len(rest) > 1 else rest[0]
                    two_way = self.two_way
            if place is None:
                raise DataError(
                    f"{where}: unknown label {label!r}; expected one of {list(labels)}. Rename it "
                    f"with {mapped(label, 'NAME')}, or skip its rows with {mapped(label, '-')}."
                )
            new_targets[target] = place
            origins[(*labels, NOT_ENTAILMENT)[place]] = where
        targets = new_targets[self.targets]
        return replace(self, labels=labels, targets=targets, origins=origins, two_way=two_way)

    def hold_out(self, share: float, seed: int) -> tuple[Self, Self]:
        """Splits into train and dev, with about `share` of the pairs in dev.

        Pairs with one premise stay together, and train keeps an example of every label.
        """
        if not 0 < share < 1:
            raise DataError(f"The share to hold out must lie between 0 and 1; got {share}.")
        premises, groups = np.unique(self.first, return_inverse=True)
        groups = np.random.default_rng(seed).permutation(len(premises))[groups]

        last_with_label = np.full(len(self.target_names), -1)
        np.maximum.at(last_with_label, self.best_targets(), groups)
        is_scored = (self.targets >= 0) | (self.targets < 0).all()
        sizes = np.bincount(groups[is_scored], minlength=len(premises))
        free = np.setdiff1d(np.flatnonzero(sizes), last_with_label)
        if not free.size:
            raise DataError(
                f"{self.source}: too few pairs ({len(self)}) or distinct premises "
                f"({len(premises)}) to hold some out and still train on every label. Add more, "
                "or give a development set as `dev`."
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
        texts = [text for text, keep in zip(self.texts, used, strict=True) if keep]
        long = self.long_texts
        return replace(
            self,
            texts=texts,
            long_texts={text: long[text] for text in texts if text in long} if long else {},
            first=new_ids[first],
            second=new_ids[second],
            targets=self.targets[rows],
            teacher=None if self.teacher is None else self.teacher[rows],
        )


def read_examples(
    source: Source,
    *,
    split: str | None = None,
    columns: Mapping[str, str] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    code_page: str | None = None,
    soft_labels: bool = False,
) -> Examples:
    """Reads labelled pairs. Unlabelled rows are skipped and counted.

    Args:
        source: A path, a list of paths to join, a data frame or rows.
        split: The rows to take by a split column: "train", "dev" or "test". By default, all.
        columns: Maps `premise`, `hypothesis`, `label` or `split` to a column's name or number.
        label_map: Renames labels. A label renamed to `-` is skipped.
        code_page: The files' code page, if they are not in Unicode.
        soft_labels: Read any teacher's probabilities too. A row that has them needs no label.
    """
    sources, layout = separate(source), SOFT_LABELLED_PAIRS if soft_labels else PAIRS
    read = Annotations(columns, label_map, TeacherProbabilities() if soft_labels else None)
    ids: dict[str, int] = {}
    first, second = array("i"), array("i")
    for each, prefix in zip(sources, prefixes(sources), strict=True):
        rows = read_pair_rows(
            each, columns=columns, code_page=code_page, layout=layout, prefix=prefix
        )
        for row in read.read(prefix + source_name(each), rows):
            first.append(ids.setdefault(row.first, len(ids)))
            second.append(ids.setdefault(row.second, len(ids)))

    usable = (read.has_label | read.has_soft_label) & read.is_pair
    for name, rows_of_source in read.sources:
        if not (part := usable[rows_of_source]).any():
            found = f"all {len(part):,} are marked -, -1 or empty" if len(part) else "it is empty"
            raise DataError(
                f"{name}: no labelled rows ({found}). Give labelled pairs; those without labels "
                "can only be predicted."
            )
    unlabelled = Examples(
        texts=list(ids),
        first=np.asarray(first, np.int32),
        second=np.asarray(second, np.int32),
        labels=(),
        targets=np.full(len(first), -1, np.int32),
        skipped=0,
        source=describe_sources(sources),
        long_texts=read.long_texts,
        lines=read.lines,
        codes=read.tally.codes,
    )
    splits, is_rest = read.splits(split), read.neutral_as_rest()
    parts = {name: _labelled(unlabelled, read, rows, is_rest) for name, rows in splits.items()}
    return with_other_splits(parts, split)


def with_other_splits(parts: Mapping[str | None, _E], split: str | None) -> _E:
    """Returns the part that was asked for, holding any others as they are scored."""
    others = {
        name: part.without_teacher() for name, part in parts.items() if name and name != split
    }
    return replace(parts[split], other_splits=others)


def _labelled(
    pairs: Examples, read: Annotations[TeacherProbabilities], rows: Mask, is_rest: Mask
) -> Examples:
    """Returns the usable pairs among `rows`, with the classes that those rows have."""
    tally, spellings, has_soft_label = read.tally, read.spellings, read.has_soft_label & rows
    teacher = read.teacher if has_soft_label.any() else None
    theirs = [tally.add(*origin) for origin in teacher.origins.items()] if teacher else []
    counts = np.bincount(spellings[rows], minlength=len(tally.names))
    counts[theirs] += 2 * (counts[theirs] < 2)  # A label that a teacher has too is no slip.
    origins, settled = tally.settle(counts.tolist())
    classes, two_way = np.array(settled, np.int32), False
    if {*origins} <= {*STANDARD_LABELS} and (NOT_ENTAILMENT in origins or is_rest[rows].any()):
        is_contradiction = np.array([key == CONTRADICTION for key in tally.keys])
        two_way = not is_contradiction[spellings[rows]].any()
        origins, places = _with_two_way_labels(origins)
        classes = np.array([*places, -1], np.int32)[classes]
    targets = classes[spellings]
    if CONTRADICTION in origins and {*origins} <= {*STANDARD_LABELS}:
        targets[is_rest & rows] = len(origins)
    usable = rows & (targets >= 0) | has_soft_label
    examples = replace(
        pairs,
        labels=tuple(origins),
        targets=targets,
        skipped=int((rows & ~usable).sum()),
        origins=origins,
        teacher=teacher.probabilities(classes[theirs].tolist(), origins) if teacher else None,
        augmented=bool(teacher and teacher.augmented),
        two_way=two_way,
    )
    return examples if usable.all() else examples.select(usable)


def _with_two_way_labels(origins: Mapping[str, str]) -> tuple[dict[str, str], list[int]]:
    """Returns the labels for classes of which some are two-way, and the target of each class.

    There are three if anything, even a teacher, knows contradiction, and otherwise two.
    """
    if CONTRADICTION in origins:
        three = {label: origins.get(label, origins[CONTRADICTION]) for label in STANDARD_LABELS[:3]}
        return three, [*map(STANDARD_LABELS.index, origins)]
    rest = NOT_ENTAILMENT if NOT_ENTAILMENT in origins else NEUTRAL
    two = {label: where for label, where in origins.items() if label in (ENTAILMENT, rest)}
    return two, [0 if label == ENTAILMENT else len(two) - 1 for label in origins]


def _digests(texts: Iterable[str]) -> NDArray[np.uint8]:
    joined = bytearray()
    for text in texts:
        joined += hashlib.sha256(text.encode()).digest()[:16]
    return np.frombuffer(joined, np.uint8).reshape(-1, 16)
