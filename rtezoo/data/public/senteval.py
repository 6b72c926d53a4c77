"""Reads the transfer tasks' files: SentEval's layout, GoEmotions, and images with captions."""

import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rtezoo.errors import DataError
from rtezoo.formats.files import read_lines

LATIN = "latin-1"  # SentEval's encoding for its oldest data sets.


class MissingError(DataError):
    """A task's file is in none of the given folders."""


class Split(NamedTuple):
    """One or two columns of sentences, and the right answers."""

    columns: Sequence[Sequence[str]]
    gold: np.ndarray


Find = Callable[[str], Path]
Reader = Callable[[Find], dict[str, Split]]


def finder(folders: Sequence[Path]) -> Find:
    """Returns a look-up of a file, plain or gzipped, in `folders` or up to two levels below."""
    for folder in folders:
        if not folder.is_dir():
            raise DataError(
                f"{folder} is not a folder. Give the one that holds MR/, SICK/ and so on."
            )

    def find(name: str) -> Path:
        for depth in ("", "*/", "*/*/"):
            found = {
                path.parent.resolve(): path
                for folder in folders
                for end in (".gz", "")
                for path in folder.glob(depth + name + end)
            }
            if len(found) > 1:
                rivals = " and ".join(sorted(map(str, found.values())))
                raise DataError(f"Found {rivals}. Give only the folder of the one that you want.")
            if found:
                return found.popitem()[1]
        raise MissingError(f"{name} is not under {' or '.join(map(str, folders))}")

    return find


def file_per_label(*names: str) -> Reader:
    """Each line of each file is an example, even a blank one, as in the published counts."""

    def read(find: Find) -> dict[str, Split]:
        paths = [*map(find, names)]
        parts = [_filled([s.strip() for s in read_lines(path, LATIN)], path) for path in paths]
        gold = np.repeat(np.arange(len(parts)), [*map(len, parts)])
        return {"all": Split([[line for part in parts for line in part]], gold)}

    return read


def line_per_example(
    files: Mapping[str, str],
    line: str,
    parse: Callable[[str], Any] = str,
    code_page: str | None = None,
) -> Reader:
    """Each line matches the pattern `line`, whose groups are `a`, perhaps `b`, and `gold`.

    A first line that does not match is a header.
    """
    pattern = re.compile(line)
    sides = [name for name in "ab" if name in pattern.groupindex]

    def read_split(path: Path) -> Split:
        rows = []
        for number, text in enumerate(read_lines(path, code_page), 1):
            if match := pattern.fullmatch(text.strip()):
                rows.append(match)
            elif text.strip() and number > 1:
                raise _unexpected(path, number, text)
        gold = np.array([parse(row["gold"]) for row in _filled(rows, path)])
        return Split([[row[side].strip() for row in rows] for side in sides], gold)

    return lambda find: {split: read_split(find(name)) for split, name in files.items()}


def scored_pairs(folder: str, names: Sequence[str]) -> Reader:
    """SemEval's form: a file of pairs and a file of scores, in which a blank means unscored."""

    def read_set(pairs: Path, scores: Path) -> Split:
        texts, marks = ("".join(read_lines(p)).rstrip().split("\n") for p in (pairs, scores))
        if len(marks) != len(texts):
            raise DataError(f"{pairs} has {len(texts)} lines, but {scores.name} has {len(marks)}.")
        rows = []
        for number, (text, mark) in enumerate(zip(texts, marks, strict=True), 1):
            if not re.fullmatch(r"\s*(\d(\.\d+)?)?\s*", mark):
                raise _unexpected(scores, number, mark)
            if mark.strip():
                if "\t" not in text:
                    raise _unexpected(pairs, number, text)
                rows.append((*map(str.strip, text.split("\t")[:2]), float(mark)))
        *columns, gold = zip(*_filled(rows, scores), strict=True)
        return Split(columns, np.array(gold))

    return lambda find: {
        name: read_set(*(find(f"{folder}/STS.{kind}.{name}.txt") for kind in ("input", "gs")))
        for name in names
    }


def captioned_images(find: Find) -> dict[str, Split]:
    """Each .npz holds `features`, `(images, width)`, and `captions`, `(images, captions each)`."""
    splits: dict[str, Split] = {}
    for split in ("train", "dev", "test"):
        path = find(f"{split}.npz")
        try:
            with np.load(path) as arrays:
                features, captions = arrays["features"].astype(np.float32), arrays["captions"]
            if not (features.ndim == captions.ndim == 2 and len(features) == len(captions) > 1):
                raise ValueError(f"their shapes are {features.shape} and {captions.shape}")
            if captions.dtype.kind == "S":
                captions = np.char.decode(captions)
            if splits and features.shape[1] != splits["train"].gold.shape[1]:
                raise ValueError("its features differ in size from train's")
            if not np.isfinite(features).all():
                raise ValueError("a feature is not finite")
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise DataError(
                f"{path}: expected the arrays `features` (images × numbers) and `captions` "
                f"(images × texts), as numpy.savez writes them: {error}"
            ) from error
        splits[split] = Split([captions.astype(str).ravel().tolist()], features)
    return splits


def _filled(rows: list[Any], path: Path) -> list[Any]:
    if not any(rows):
        raise DataError(f"{path} holds no examples. Download it again.")
    return rows


def _unexpected(path: Path, number: int, line: str) -> DataError:
    return DataError(
        f"{path}:{number}: {line.strip()[:60]!r} is not in this task's format. Use the file as it "
        "was published."
    )
