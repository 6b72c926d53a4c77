"""Rows that hold several candidates: triplets, numbered negatives, and lists of either kind."""

import ast
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from rtezoo.data.columns import Columns, plain_name
from rtezoo.data.layouts import PAIRS, QUESTIONS
from rtezoo.data.soft_labels import is_score
from rtezoo.data.tables import Cells, Row, RowReader, Source, cell_getter, label_text, read_rows
from rtezoo.errors import DataError, argument
from rtezoo.formats.cells import cell_text, is_blank, is_list
from rtezoo.formats.headers import Record
from rtezoo.progress import log
from rtezoo.text.labels import tidy_label

_KINDS = r"(?:answers?|passages?|doc(?:ument)?s?|texts?|ctxs?|contexts?|examples?|samples?)?"
_POSITIVE = re.compile(rf"pos(?:itives?)?{_KINDS}\d*")
_NEGATIVE = re.compile(
    rf"(?:hard|mined|random|bm25)?neg(?:atives?)?{_KINDS}\d*"
    r"|(?:wrong|incorrect)answers?\d*|distractors?\d*"
)
_FLAG = re.compile(r"[-+]?[\d.,]+(?:e[-+]?\d+)?%?|true|false|yes|no|[xyn]", re.IGNORECASE)
_LITERAL = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_WRITTEN_LIST = re.compile(rf"\[\s*+(?:(?:{_LITERAL})[,\s]*+)*+\]")
_ITEM_TEXTS = ("text", "passage", "passagetext", "contents", "content", "answer")
_ITEM_LABELS = (*(name for line in QUESTIONS.label_names for name in line), "isselected")
_ITEM_IDS = (*QUESTIONS.id_names["answer_id"], "id")


class _Column(NamedTuple):
    """A column of candidates, and any column of their ids, as `negative_id` is for `negative`."""

    key: Any
    get: Callable[[Cells], object]
    id_key: Any = None


class _Candidate(NamedTuple):
    text: str
    label: str
    id: str


class TripletReader(RowReader):
    """Gives a ranker one row for each candidate. Tables of single candidates pass unchanged."""

    _answers: Sequence[_Column] = ()
    _negatives: Sequence[_Column] = ()
    _are_right = False  # Whether the columns say, without a label, that the answers are right.

    def rows(self, records: Iterable[Record]) -> Iterator[Row]:
        """A candidate that a question has twice comes once, and as right if it ever is."""
        unfolded: dict[tuple[str, ...], Row] = {}
        for where, cells in records:
            self._update_columns(where, cells)
            if not self._holds_several(where, cells):
                yield self.row(where, cells)
                continue
            question = question_key(self._text("question", where, cells))
            if not question and self._finder.labelled:
                raise DataError(f"{where}: the question is empty. Repeat it on each of its rows.")
            for row in self._unfold(where, cells):
                key = (question, " ".join(row.second.split()), *row.ids.values())
                if key not in unfolded or unfolded[key].label == "0" != row.label:
                    unfolded[key] = row
        yield from unfolded.values()

    def _find_columns(self, where: str, cells: Cells) -> None:
        super()._find_columns(where, cells)
        finder, keys = self._finder.for_table(self._names), [*cells]
        question, answer = (keys[place] for place in self._text_places)
        used = {question, answer}
        self._negatives = _negative_columns(finder, cells, used, where)
        self._answers = [_Column(answer, self._getters["answer"], _id_key(answer, cells))]
        is_positive = bool(_POSITIVE.fullmatch(plain_name(str(answer))))
        self._are_right = is_positive or bool(self._negatives)
        if self._are_right and "answer" not in finder.given:
            positives = _columns_like(_POSITIVE, cells, {question})
            has_text = (c for c in positives if not _FLAG.fullmatch(str(c.get(cells))))
            self._answers = [*has_text] or self._answers

    def _holds_several(self, where: str, cells: Cells) -> bool:
        answer = self._answers[0].get(cells)
        if not self._are_right:
            return is_list(answer)
        if is_list(_parsed(answer)) or len(self._answers) > 1:
            return True
        negatives = [column.get(cells) for column in self._negatives]
        if is_blank(negatives):
            return bool(negatives) and "label" not in self._getters and not is_blank(cells.values())
        return any(map(_is_text, negatives)) or not _is_text(answer)

    def _unfold(self, where: str, cells: Cells) -> Iterator[Row]:
        question, ids = self._text("question", where, cells), self._id_cells(where, cells)
        answers = self._labelled_answers(where, cells, ids.pop("answer_id", ""))
        wrong = [each for c in self._negatives for each in _candidates(c, "0", where, cells)]
        if "_id" in cells and is_list(self._answers[0].get(cells)):
            ids.setdefault("question_id", cell_text(cells["_id"], "question_id", where))
        shared = {"question": question, **ids}
        scores = {key: cell for key, cell in cells.items() if is_score(key) and len(answers) == 1}
        for number, each in enumerate([*answers, *wrong]):
            named = {"answer_id": each.id} if each.id else {}
            own = {**shared, **named, "answer": each.text, "label": each.label}
            own |= scores if number == 0 else {}
            yield Row(where, question, each.text, each.label, own, ids | named)

    def _labelled_answers(self, where: str, cells: Cells, answer_id: str) -> list[_Candidate]:
        are_right = self._are_right or plain_name(str(self._answers[0].key)) == "answers"
        unsaid = "1" if are_right else ""
        answers = [each for c in self._answers for each in _candidates(c, unsaid, where, cells)]
        if answer_id and len(answers) == 1:
            answers = [answers[0]._replace(id=answer_id)]
        if "label" not in self._getters or not self._finder.labelled or not answers:
            return answers
        self._has_label, cell = True, self._getters["label"](cells)
        labels = [label_text(label, where) for label in _items(cell)]
        if len(labels) != len(answers):
            raise DataError(
                f"{where}: there are {len(answers)} answers, but {len(labels)} in the label, "
                f"{cell!s:.40}. Give a label for each, or {argument('columns', {'label': '-'})} "
                "if they are all right."
            )
        return [each._replace(label=label) for each, label in zip(answers, labels, strict=True)]


def read_pair_rows(source: Source, *, labelled: bool = True, **reading: Any) -> Iterator[Row]:
    """`read_rows` for a classifier, which cannot use a triplet's negatives and says so."""
    layout, width = reading.setdefault("layout", PAIRS), 0
    finder = Columns(reading.get("columns"), layout)
    negatives: Sequence[_Column] = ()
    rows = read_rows(source, labelled=labelled, **reading)
    for row in rows:
        if len(row.cells) != width:
            width, table = len(row.cells), finder.for_table([*map(str, row.cells)])
            used = {key for key, cell in row.cells.items() if str(cell) in row.pair}
            negatives = _negative_columns(table, row.cells, used, row.where)
        yield row
        if negatives and (keys := [c.key for c in negatives if _is_text(row.cells.get(c.key))]):
            found = (
                f"{row.where}: {keys[0]!r} holds a triplet's negative, which is for rankers. "
                f"Use a ranker, or give {argument('columns', {'negative': '-'})} to leave it out."
            )
            if labelled:
                raise DataError(found)
            log.warning(found)
            yield from rows


def question_key(text: str) -> str:
    """Letter case, spacing and Unicode form do not tell two questions apart."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def titled(title: str, text: str) -> str:
    """Joins a document's title and text, as BEIR does."""
    return f"{title.strip()} {text.strip()}".strip()


def _negative_columns(finder: Columns, cells: Cells, used: set[Any], where: str) -> list[_Column]:
    """Naming `bad_1` names `bad_2` too."""
    if (given := finder.given.get("negative")) == "-":
        return []
    found = _columns_like(_NEGATIVE, cells, used)
    if given is None:
        return found
    keys, names = [*cells], [*map(str, cells)]
    key = keys[finder.named_place("negative", names, where)]
    named = _Column(key, cell_getter(key, finder.path("negative", names)), _id_key(key, cells))
    stem = re.escape(plain_name(str(key)).rstrip("0123456789"))
    siblings = [] if given.isdecimal() else _columns_like(re.compile(rf"{stem}\d+"), cells, used)
    return [*{column.key: column for column in (*found, *siblings, named)}.values()]


def _columns_like(name: re.Pattern[str], cells: Cells, used: set[Any]) -> list[_Column]:
    keys = (key for key in cells if key not in used and name.fullmatch(plain_name(str(key))))
    return [_Column(key, cell_getter(key, ()), _id_key(key, cells)) for key in keys]


def _id_key(key: object, cells: Cells) -> Any:
    names = [plain_name(str(key)) + ending for ending in ("id", "ids")]
    return next((other for other in cells if plain_name(str(other)) in names), None)


def _candidates(column: _Column, label: str, where: str, cells: Cells) -> list[_Candidate]:
    items = _items(column.get(cells))
    ids = [] if column.id_key is None else _items(cells[column.id_key])
    ids = ids if len(ids) == len(items) else [""] * len(items)
    found = (_candidate(*each, label, where) for each in zip(items, ids, strict=True))
    return [each for each in found if each.text.strip()]


def _candidate(item: object, name: object, label: str, where: str) -> _Candidate:
    """An item is a text or, as in DPR's and Tevatron's files, an object with a text."""
    if not isinstance(item, Mapping):
        return _Candidate(cell_text(item, "answer", where), label, cell_text(name, "id", where))
    fields = {plain_name(str(key)): value for key, value in item.items()}

    def field(names: Sequence[str], default: object) -> str:
        return cell_text(next((fields[n] for n in names if n in fields), default), "answer", where)

    text = titled(field(["title"], ""), field(_ITEM_TEXTS, item))
    return _Candidate(text, tidy_label(field(_ITEM_LABELS, label)), field(_ITEM_IDS, name))


def _is_text(cell: Any) -> bool:
    """A column called `negative` may also hold a flag or a score."""
    if isinstance(cell, str):
        return bool(cell.strip()) and not _FLAG.fullmatch(cell.strip())
    return any(map(_is_text, cell)) if is_list(cell) else isinstance(cell, Mapping)


def _items(cell: Any) -> list[Any]:
    return [*cell] if is_list(cell := _parsed(cell)) else [cell]


def _parsed(cell: object) -> object:
    """A CSV file holds a list as JSON, Python or NumPy writes it."""
    if not (isinstance(cell, str) and (text := cell.strip()).startswith("[")):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError):
        if _WRITTEN_LIST.fullmatch(text):  # NumPy puts no commas between the items.
            return [*map(ast.literal_eval, re.findall(_LITERAL, text))]
    return cell
