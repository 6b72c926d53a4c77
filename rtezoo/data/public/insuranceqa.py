"""Reads InsuranceQA V1 and V2, whose questions refer to a vocabulary and a file of answers."""

import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from rtezoo.errors import DataError
from rtezoo.formats.files import read_lines
from rtezoo.formats.headers import Record

_V1 = re.compile(r"question\.(?P<split>train|dev|test[12])\.(?:token_idx\.label|label\..*pool)")
_V2 = re.compile(
    r"InsuranceQA\.question\.anslabel\.(?P<form>raw|token)"
    r"(?:\.(?P<pool>\d+)\.pool\.solr\.(?P<split>train|valid|test))?\.encoded"
)
_SPLITS = {None: "train", "valid": "dev", "test1": "test"}  # The files' other names for them.


def holds_questions(path: Path) -> bool:
    """Tells whether the file is named as one of InsuranceQA's files of questions."""
    return _match(path) is not None


def split_files(folder: Path) -> dict[str, Path]:
    """Returns a folder's file for each split that it has: raw text, with the smallest pools."""
    found = {split: _files(folder, split) for split in ("train", "dev", "test")}
    return {split: files[0] for split, files in found.items() if files}


def read_insuranceqa(path: Path) -> Iterator[Record]:
    """Yields a record per candidate. Only in training does a right answer join from outside a pool.

    V2's file of all questions gives those that are in no dev or test file.
    """
    match = _match(path)
    assert match is not None
    rows = list(_questions(path))
    words = _table(path, "vocabulary")

    def decode(tokens: str) -> str:
        return " ".join(map(words, tokens.split()))

    form = match.groupdict().get("form")
    encoded = _table(
        path, f"InsuranceQA.label2answer.{form}.encoded" if form else "answers.label.token_idx"
    )
    answer = functools.cache(lambda label: decode(encoded(label)))
    held_out = _held_out(path, form) if match["split"] is None else set()
    for number, key, tokens, right, pool in rows:
        if key not in held_out:
            question = decode(tokens)
            for label in dict.fromkeys([*right, *pool] if _split(match) == "train" else pool):
                cells = {"qid": number, "question": question, "aid": label, "answer": answer(label)}
                yield f"{path.name}:{number}", {**cells, "label": str(int(label in right))}


def _match(path: Path) -> re.Match[str] | None:
    name = path.name.removesuffix(".gz")
    return _V1.fullmatch(name) or _V2.fullmatch(name)


def _split(match: re.Match[str]) -> str:
    return _SPLITS.get(match["split"], match["split"])


def _files(folder: Path, split: str) -> list[Path]:
    found = [
        (match.groupdict().get("form") or "", int(match.groupdict().get("pool") or 10**9), path)
        for path in folder.iterdir()
        if (match := _match(path)) and _split(match) == split
    ]
    return [path for *_, path in sorted(found)]


def _questions(path: Path) -> Iterator[tuple[int, str, str, list[str], list[str]]]:
    """Yields each line's number, what identifies it in any file, its question, answers and pool."""
    for number, line in enumerate(read_lines(path), 1):
        match path.name.startswith("InsuranceQA"), line.strip().split("\t"):
            case _, [""]:
                continue
            case True, [domain, tokens, right, *pools] if len(pools) < 2:
                pool = "".join(pools)
            case False, [tokens, right]:
                domain = pool = ""
            case False, [right, tokens, pool]:
                domain = ""
            case _:
                raise DataError(f"{path.name}:{number}: not an InsuranceQA line: {line[:40]!r}.")
        yield number, f"{domain}\t{tokens}\t{right}", tokens, right.split(), pool.split()


def _held_out(path: Path, form: str | None) -> set[str]:
    keys: set[str] = set()
    for split in ("dev", "test"):
        files = [file for file in _files(path.parent, split) if f".{form}." in file.name]
        if not files:
            raise DataError(
                f"{path.name} holds the {split} questions too. Put a {split} file beside it, so "
                "that they can be kept out of training."
            )
        keys.update(key for _, key, *_ in _questions(files[0]))
    return keys


def _table(beside: Path, name: str) -> Callable[[str], str]:
    """Returns a look-up in the file of `key<TAB>value` lines called `name`, plain or gzipped."""
    paths = [path for end in ("", ".gz") if (path := beside.with_name(name + end)).exists()]
    if not paths:
        raise DataError(f"{beside} cannot be read without {name}. Put that file beside it.")
    values = dict(line.rstrip("\n").partition("\t")[::2] for line in read_lines(paths[0]))

    def look_up(key: str) -> str:
        if key not in values:
            raise DataError(f"{paths[0]} lacks {key[:40]!r}. Take all files from one version.")
        return values[key]

    return look_up
