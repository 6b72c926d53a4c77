"""What a table is read for, and the names that its columns usually have.

Names are in lower case, without spaces or punctuation. An earlier line wins over a later one.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

Pair = tuple[str, str]


class Layout(NamedTuple):
    """The roles of a table's columns.

    Attributes:
        texts: The roles of the columns of text.
        text_names: Usual names for those columns, one per role.
        label_names: Usual names for the label; those on one line are rivals.
        id_names: Usual names for each optional id, by its role.
        needs_label: Whether labelled rows must have a label column.
        or_else: How the names of columns begin that may take its place.
        other_roles: Roles that may have several columns, which the layout's reader finds.
    """

    texts: tuple[str, ...]
    text_names: Sequence[Sequence[str]]
    label_names: Sequence[Sequence[str]] = ((),)
    id_names: Mapping[str, Sequence[str]] = {}
    needs_label: bool = False
    or_else: tuple[str, ...] = ()
    other_roles: tuple[str, ...] = ()

    @property
    def roles(self) -> tuple[str, ...]:
        return *self.texts, "label", *self.id_names, *self.other_roles


_SPLIT = (
    "split",
    "splits",
    "datasplit",
    "datasetsplit",
    "semevalset",
    "partition",
    "set",
    "subset",
    "fold",
)

PAIRS = Layout(
    texts=("premise", "hypothesis"),
    text_names=(
        ("premise", "hypothesis"),
        ("sentence1", "sentence2"),
        ("sentencea", "sentenceb"),
        ("sent1", "sent2"),
        ("s1", "s2"),
        ("text1", "text2"),
        ("texta", "textb"),
        ("question1", "question2"),
        ("1string", "2string"),
        ("text", "hypothesis"),
        ("context", "hypothesis"),
        ("evidence", "claim"),
        ("question", "sentence"),
        ("question", "answer"),
    ),
    label_names=(
        ("goldlabel", "raprapgoldlabel"),  # The second opens some copies of snli_1.0_train.txt.
        ("label",),
        ("entailmentlabel", "entailmentjudgment", "isduplicate"),
        ("labels", "gold", "class", "target", "relation", "quality"),
    ),
    id_names={"split": _SPLIT},
    needs_label=True,
    other_roles=("negative",),
)
SOFT_LABELLED_PAIRS = PAIRS._replace(or_else=("teacherp",))

_QUESTION = ("question", "questions", "query")
_ANSWER = ("answer", "answers", "candidate", "sentence", "passage", "response", "document", "text")
_POSITIVE = (
    *("positive", "positives", "pos", "positive1", "pos1", "positivepassage", "positivepassages"),
    *("positivectxs", "positivedocument", "positivetext", "correctanswer"),
)
_LISTS = ("candidates", "passages", "documents", "docs")
_ANSWER_ID = (
    *("answerid", "aid", "sentenceid", "passageid", "pid", "docid"),
    *("docno", "corpusid", "documentid", "candidateid"),
)

QUESTIONS = Layout(
    texts=("question", "answer"),
    text_names=(
        *itertools.product(_QUESTION, _ANSWER),
        *itertools.product((*_QUESTION, "anchor"), (*_POSITIVE, *_LISTS)),
    ),
    label_names=(
        ("label",),
        ("labels", "relevance", "relevant", "isrelevant", "correct", "iscorrect", "gold", "target"),
    ),
    id_names={
        "question_id": ("questionid", "qid", "queryid"),
        "answer_id": _ANSWER_ID,
        "split": _SPLIT,
    },
    other_roles=("negative",),
)

CANDIDATES = Layout(
    texts=("answer",),
    text_names=[(name,) for name in (*_ANSWER, "candidates")],
    id_names={"answer_id": (*_ANSWER_ID, "id")},
)

QRELS = Layout(
    texts=("query_id", "corpus_id"),
    text_names=tuple(itertools.product(QUESTIONS.id_names["question_id"], _ANSWER_ID)),
    label_names=(("score",), ("relevance",), ("label",)),
    needs_label=True,
)
TEXTS_BY_ID = Layout(texts=("id", "text"), text_names=[("id", "text")])

TEXTS = Layout(
    texts=("text",),
    text_names=[(name,) for name in ("text", "texts", "sentence", "sentences")],
)
