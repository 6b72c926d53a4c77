"""BEIR's layout: a folder with `corpus.jsonl`, `queries.jsonl` and `qrels/{train,dev,test}.tsv`."""

import heapq
import random
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rtezoo.errors import DataError
from rtezoo.progress import log

_SAMPLE = 10_000  # Documents that wrong candidates are drawn from. The corpus is never held whole.


class Judgment(NamedTuple):
    """A line of a qrels file. A grade above 0 is relevant, and a drawn document has none."""

    where: str
    query_id: str
    document_id: str
    grade: int | None


def qrels_files(folder: Path) -> list[Path]:
    """Returns a folder's files of judgments. There are none unless it has BEIR's layout."""
    return sorted(path for path in folder.glob("qrels/[!.]*") if path.is_file())


def is_qrels(path: Path) -> bool:
    return path.is_file() and path.absolute().parent.name == "qrels"


def beside(qrels: Path, name: str) -> Path:
    """Returns the "corpus" or the "queries" that a file of judgments refers to."""
    folder = qrels.absolute().parent.parent
    for ending in (".jsonl", ".jsonl.gz", ".parquet", ".tsv", ".csv"):
        if (path := folder / (name + ending)).exists():
            return path
    raise DataError(f"{folder} has qrels, but no {name}.jsonl. Put that file there.")


def join(
    judgments: Iterable[Judgment],
    queries: Iterable[tuple[str, str]],
    corpus: Iterable[tuple[str, str]],
    pool: int,
    is_scored: bool,
) -> Iterator[tuple[Judgment, str, str]]:
    """Yields each judgment with the texts of its query and document, which come by id.

    A query that has no document judged irrelevant gets random ones, to make a `pool`. That is left
    to the training if nothing `is_scored` and no query has any.
    """
    judged: dict[str, dict[str, Judgment]] = defaultdict(dict)
    for each in judgments:
        judged[each.query_id][each.document_id] = each
    questions = {name: text for name, text in queries if name in judged}
    complete = {q for q, own in judged.items() if not all(map(_is_relevant, own.values()))}
    draws = (is_scored or bool(complete)) and len(complete) < len(judged)
    wanted = {name for own in judged.values() for name in own}
    documents, sample = _documents(corpus, wanted, _SAMPLE if draws else 0)
    missing = []
    for query_id, own in judged.items():
        found = [j for j in own.values() if query_id in questions and j.document_id in documents]
        missing += [own[name] for name in own.keys() - {j.document_id for j in found}]
        if found and draws and query_id not in complete:
            right, count = {documents[j.document_id] for j in found}, pool - len(found)
            count = max(count, pool // 2)
            drawn = random.Random(query_id).sample(sample, min(len(sample), count + len(own)))
            wrong = [name for name in drawn if documents[name] not in right][:count]
            found += [Judgment(found[0].where, query_id, name, None) for name in wrong]
        yield from ((j, questions[query_id], documents[j.document_id]) for j in found)
    if missing:
        _report(min(missing), len(missing), sum(map(len, judged.values())))


def _is_relevant(judgment: Judgment) -> bool:
    return (judgment.grade or 0) > 0


def _documents(
    corpus: Iterable[tuple[str, str]], wanted: set[str], count: int
) -> tuple[dict[str, str], list[str]]:
    """Returns the `wanted` documents and a sample, and the sample's ids. Order does not matter."""
    documents: dict[str, str] = {}
    sample: list[tuple[int, str, str]] = []
    for name, text in corpus:
        if name in wanted:
            documents[name] = text
        if count and text:
            push = heapq.heappush if len(sample) < count else heapq.heappushpop
            push(sample, (zlib.crc32(name.encode()), name, text))
    sampled = {name: text for _, name, text in sample}
    return sampled | documents, sorted(sampled)


def _report(example: Judgment, count: int, total: int) -> None:
    """Some published sets judge a few documents that they lack."""
    found = (
        f"{example.where}: the queries lack {example.query_id!r}, or the corpus lacks "
        f"{example.document_id!r}. {count:,} of {total:,} judgments are like that"
    )
    if count == total:
        raise DataError(f"{found}. Take all files from one data set.")
    log.warning(f"{found}, and are left out.")
