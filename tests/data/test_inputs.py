import sqlite3
from collections import namedtuple

import numpy as np
import pandas as pd
import pyarrow
import pytest

from rtezoo.data.columns import IfPresent
from rtezoo.data.inputs import read_pairs, read_strings
from rtezoo.data.layouts import CANDIDATES, PAIRS, QUESTIONS, TEXTS
from rtezoo.data.tables import read_rows
from rtezoo.errors import DataError

EXPECTED = [("p1", "h1"), ("p2", "")]
COLUMNS = {"label": ["x", "y"], "hypothesis": ["h1", None], "premise": ["p1", "p2"]}


def frame(columns=COLUMNS):
    return pd.DataFrame(columns)


def from_sqlite(columns):
    frame(columns).to_sql("pairs", database := sqlite3.connect(":memory:"), index=False)
    database.row_factory = sqlite3.Row
    rows = database.execute("select * from pairs").fetchall()
    database.close()
    return rows


class Polars:
    """Has what the reader uses of `polars.DataFrame`."""

    def __init__(self, columns):
        self.columns, self.iter_rows = list(columns), lambda: zip(*columns.values(), strict=True)


TABLES = {
    "pandas": frame,
    "nullable": lambda columns: frame(columns).convert_dtypes(),
    "polars": Polars,
    "arrow": pyarrow.table,
    "batch": pyarrow.record_batch,
    "dict": dict,
    "dict of series": lambda columns: dict(frame(columns)),
    "dict of arrow": lambda columns: {name: pyarrow.array(v) for name, v in columns.items()},
    "structured": lambda columns: frame(columns).to_records(index=False),
    "named tuples": lambda columns: frame(columns).itertuples(index=False),
    "structured rows": lambda columns: list(frame(columns).to_records(index=False)),
}
ROWS = {
    "indexed tuples": lambda columns: frame(columns).itertuples(),
    "dicts": lambda columns: frame(columns).to_dict("records"),
    "series": lambda columns: (row for _, row in frame(columns).iterrows()),
    "sqlite": from_sqlite,
}


@pytest.mark.parametrize("kind", TABLES | ROWS)
def test_whatever_has_names_is_read_by_name(kind):
    make = (TABLES | ROWS)[kind]

    assert list(read_pairs(make(COLUMNS), PAIRS)) == EXPECTED
    assert [(row.pair, row.label) for row in read_rows(make(COLUMNS))] == [
        (EXPECTED[0], "x"),
        (EXPECTED[1], "y"),
    ]
    assert list(read_strings(make({"id": [1, 2], "Text": ["a", None]}), TEXTS)) == ["a", ""]
    assert list(read_strings(make(COLUMNS), CANDIDATES, {"answer": "premise"})) == ["p1", "p2"]


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(
    ("layout", "names", "expected"),
    [
        (PAIRS, ["hypothesis", "passage"], ("b", "a")),
        (PAIRS, ["text", "premise"], ("b", "a")),
        (PAIRS, ["premise", "text"], ("a", "b")),
        (PAIRS, ["left", "right"], ("a", "b")),
        (PAIRS, ["passage", "claim"], ("a", "b")),
        (QUESTIONS, ["reply", "question"], ("b", "a")),
        (PAIRS, ["claim", "passage"], None),
        (PAIRS, ["sentence", "label"], None),
        (PAIRS, ["id", "body"], None),
    ],
)
def test_two_columns_are_never_read_against_their_names(kind, layout, names, expected):
    pairs = read_pairs(TABLES[kind](dict(zip(names, (["a"], ["b"]), strict=True))), layout)

    if expected:
        assert list(pairs) == [expected]
    else:
        with pytest.raises(DataError, match="Name the columns with `columns="):
            list(pairs)


def test_a_named_tuple_with_a_label_keeps_its_roles():
    rows = [namedtuple("Row", names)("a", "b", "x") for names in ("hypothesis doc y", "p h label")]

    assert [row[1:4] for row in read_rows(rows)] == [("b", "a", "x"), ("a", "b", "x")]


def test_rows_without_names_are_read_by_place():
    rows = [("p1", "h1"), ("p2", np.nan)]

    for source in (rows, iter(rows), [*map(list, rows)], frame(rows), frame(rows).values):
        assert list(read_pairs(source, PAIRS)) == EXPECTED
    assert list(read_pairs(np.array(EXPECTED), PAIRS)) == EXPECTED
    assert list(read_pairs(pd.Series(rows), PAIRS, IfPresent(premise=2, hypothesis=1))) == EXPECTED
    assert list(read_pairs([(7, "h", "p")], PAIRS, {"premise": 3, "hypothesis": 2})) == [("p", "h")]


def test_one_column_of_texts_needs_no_usual_name():
    texts = ["a", None, "c"]
    named = frame({"body": texts})

    for source in (texts, named, named.body, named.values, frame(texts), pyarrow.array(texts)):
        assert list(read_strings(source, TEXTS)) == ["a", "", "c"]
    assert list(read_strings([7, b"b", np.str_("c"), pd.NA], TEXTS)) == ["7", "b", "c", ""]


def test_a_path_is_read_as_a_file(tmp_path):
    frame().to_csv(tmp_path / "a.csv")
    (tmp_path / "a.txt").write_text("a\n\nb\n")

    assert list(read_pairs(tmp_path / "a.csv", PAIRS)) == EXPECTED
    assert list(read_strings(tmp_path / "a.txt", TEXTS)) == ["a", "", "b"]


@pytest.mark.parametrize(
    ("read", "source", "message"),
    [
        (read_pairs, "ab", "the single text 'ab'"),
        (read_pairs, ("ab", "cd"), "row 1: .* pairs, but it holds 'ab'"),
        (read_pairs, [("a", "b"), ("1", "a", "b")], "row 2: .* pairs, but it holds"),
        (read_pairs, [("a", "b"), ("a", ["b"])], "row 2: the hypothesis is a list"),
        (read_pairs, [{"a": "x", "b": "y"}], "row 1: found no premise column"),
        (read_pairs, {"premise": ["a"], "hypothesis": []}, "differ in length"),
        (read_pairs, {"train": frame(), "test": frame()}, r"such as data\['train'\]"),
        (read_strings, "ab", "Put it in a list"),
        (read_strings, ["a", ("b", "c")], "row 2: expected a list of texts"),
        (read_strings, frame(), "found no text column"),
        (read_strings, {"id1": "a text"}, "A dict is read as columns"),
    ],
)
def test_what_is_not_the_texts_asked_for_is_refused(read, source, message):
    with pytest.raises(DataError, match=message):
        list(read(source, PAIRS if read is read_pairs else TEXTS))
