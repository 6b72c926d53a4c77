"""A ranker's candidates, from any table or folder, and scored ones as the lines of a TREC run."""

import functools
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rtezoo.data.columns import Columns, IfPresent
from rtezoo.data.layouts import CANDIDATES, QRELS, QUESTIONS, TEXTS_BY_ID
from rtezoo.data.public import beir, insuranceqa
from rtezoo.data.ranking.questions import POOL
from rtezoo.data.records import read_records
from rtezoo.data.splits import choose_split, split_name
from rtezoo.data.tables import Row, Source, is_plain_text, read_rows, read_texts
from rtezoo.data.triplets import TripletReader, question_key, titled
from rtezoo.errors import DataError, argument
from rtezoo.formats.cells import Category, cell_text
from rtezoo.formats.files import local_path
from rtezoo.progress import log

TREC_SUFFIXES = (".trec", ".run")

_MS_MARCO_TRIPLES = re.compile(r"triples\..*", re.IGNORECASE)


def read_candidate_rows(
    source: Source,
    *,
    split: str = "test",
    columns: Mapping[str, str] | None = None,
    code_page: str | None = None,
    labelled: bool = True,
    prefix: str = "",
    keep_blank: bool = False,
) -> Iterator[Row]:
    """Yields a row for each candidate of each question, in a table of any shape or in a folder.

    `split` chooses a folder's file. The other arguments are those of `read_rows`.
    """
    source = in_folder(source, split)
    if isinstance(source, Path) and beir.is_qrels(source):
        return _read_beir(source, code_page, is_scored=split != "train")
    if isinstance(source, Path) and (not columns or isinstance(columns, IfPresent)):
        columns = _triples_columns(source, code_page) or columns
    reader = TripletReader(Columns(columns, QUESTIONS, labelled))
    return reader.read(source, code_page, prefix, keep_blank)


def is_folder(source: Source | None) -> bool:
    return isinstance(source, str | os.PathLike) and local_path(source).is_dir()


def split_files(source: Source) -> dict[str, Path]:
    """Returns the file of each split that a folder has. A table has none."""
    if not is_folder(source):
        return {}
    folder = local_path(str(source))
    if not (qrels := beir.qrels_files(folder)):
        return insuranceqa.split_files(folder)
    return {name: path for path in reversed(qrels) if (name := split_name(path.name.split(".")[0]))}


def in_folder(source: Source, split: str) -> Source:
    """Returns a folder's file for `split`. BEIR's only one serves for any."""
    if not is_folder(source):
        return local_path(source) if isinstance(source, str | os.PathLike) else source
    folder, files = local_path(str(source)), split_files(source)
    qrels = beir.qrels_files(folder)
    if split in files:
        return files[split]
    if stand_in := qrels[0] if len(qrels) == 1 else files.get(choose_split(split, files) or ""):
        log.warning(f"{folder.name} has no {split} split, so {stand_in.name} is taken for it.")
        return stand_in
    if others := qrels or [*files.values()]:
        raise DataError(f"{folder} has no {split} split. Name a file to take, such as {others[0]}.")
    raise DataError(
        f"{folder} is a folder, but neither BEIR's, which has qrels/, nor InsuranceQA's V1 or V2. "
        "Name the data file inside it."
    )


def read_candidates(question: str, path: Path, **table: Any) -> Iterator[Row]:
    """Pairs `question` with each line of a text file, or each answer of a table, unless blank."""
    rows = read_texts(path, CANDIDATES, **table)
    asked = {"question": question} if is_plain_text(path, table.get("columns")) else {}
    candidates = [
        row._replace(first=question, cells={**asked, **row.cells})
        for row in rows
        if row.second.strip()
    ]
    if not candidates:
        raise DataError(f"{path.name} holds no candidates. Write one on each line.")
    return iter(candidates)


def trec_lines(scored: Iterable[tuple[Row, float]], tag: str) -> Iterator[str]:
    """Yields `QUESTION Q0 ANSWER RANK SCORE TAG` lines.

    Without ids, questions are numbered from 1 and each one's candidates from 0, as they come.
    """
    numbers: dict[str, int] = {}
    lists: dict[str, dict[str, float]] = defaultdict(dict)
    for row, score in scored:
        question = row.ids.get("question_id") or str(
            numbers.setdefault(question_key(row.first), len(numbers) + 1)
        )
        answer = row.ids.get("answer_id") or cell_text(row.cells.get("_id"), "_id", row.where)
        answer = answer or str(len(lists[question]))
        if answer in lists[question]:
            raise DataError(
                f"{row.where}: question {question} has two answers with the id {answer!r}. Name "
                f"a column that tells them apart with {argument('columns', {'answer_id': 'NAME'})}."
            )
        lists[question][answer] = score
    for question, scores in lists.items():
        for rank, answer in enumerate(sorted(scores, key=scores.__getitem__, reverse=True), 1):
            yield f"{_word(question)} Q0 {_word(answer)} {rank} {scores[answer]} {_word(tag)}\n"


def _triples_columns(path: Path, code_page: str | None) -> dict[str, str] | None:
    """MS MARCO's triples have no header. Returns None for any other file, or if there is one."""
    if not (_MS_MARCO_TRIPLES.fullmatch(path.name) and path.is_file()):
        return None
    numbered = {"question": "1", "answer": "2", "negative": "3"}
    try:
        next(read_records(path, Columns(layout=QUESTIONS), code_page), None)
    except DataError:
        rows = read_rows(path, columns=numbered, code_page=code_page, layout=QUESTIONS)
        for row in islice(rows, 1):
            if row.first.isdecimal() and row.second.isdecimal():
                raise DataError(f"{row.where}: these triples are ids. Give their texts.") from None
        return numbered
    return None


def _read_beir(qrels: Path, code_page: str | None, is_scored: bool) -> Iterator[Row]:
    """A label is `relevant` or `irrelevant`, and its code, for `label_map`, is the grade."""

    def texts(name: str) -> Iterator[tuple[str, str]]:
        path = beir.beside(qrels, name)
        for row in read_rows(path, code_page=code_page, labelled=False, layout=TEXTS_BY_ID):
            title = cell_text(row.cells.get("title"), "title", row.where)
            yield row.first.strip(), titled(title, row.second)

    rows = read_rows(qrels, code_page=code_page, layout=QRELS, prefix="qrels/")
    judged = (beir.Judgment(r.where, r.first.strip(), r.second.strip(), _grade(r)) for r in rows)
    for each, query, text in beir.join(judged, texts("queries"), texts("corpus"), POOL, is_scored):
        ids = {"question_id": each.query_id, "answer_id": each.document_id}
        cells: dict[str, object] = {"query-id": each.query_id, "corpus-id": each.document_id}
        cells |= {"query": query, "document": text, "relevance": each.grade or 0}
        yield Row(each.where, query, text, _relevance(each.grade), cells, ids)


def _grade(row: Row) -> int:
    try:
        return math.ceil(float((row.label or "").replace(",", ".")))
    except (ValueError, OverflowError):
        raise DataError(
            f"{row.where}: the score is {row.label or ''!r:.40}. Give a number."
        ) from None


@functools.cache
def _relevance(grade: int | None) -> str:
    if grade is None:
        return "irrelevant"
    label = Category("relevant" if grade > 0 else "irrelevant")
    label.code = grade
    return label


def _word(text: str) -> str:
    return "".join(quote(letter) if letter.isspace() else letter for letter in text)
