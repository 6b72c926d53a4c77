import csv
import datetime
import decimal
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtezoo.data.tables import read_rows
from rtezoo.errors import DataError
from rtezoo.formats.writers import json_line, write_rows


def cells(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl", "a.CSV.gz", "new/a.jsonl.gz"])
def test_what_is_written_reads_back(tmp_path, name):
    rows = [{"premise": '"Café", she said', "hypothesis": "a\tb\nc", "label": "-1"}] * 2

    write_rows(iter(rows), tmp_path / name)

    assert [row.cells for row in read_rows(tmp_path / name)] == rows
    assert list((tmp_path / name).parent.iterdir()) == [tmp_path / name]


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    risky = ["=1+1", "+a", "-1+2", "@sum", " =a", "\ta"]
    plain = ["-1", "+2.5e-3", "-", "a=b", -0.5]

    write_rows(({"=name": value} for value in risky + plain), tmp_path / "a.csv")

    expected = ["'=name"] + [f"'{text}" for text in risky] + [str(value) for value in plain]
    assert cells(tmp_path / "a.csv") == [[text] for text in expected]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    texts=st.lists(st.tuples(*[st.text("a1'=-@ ,\t\"", max_size=5)] * 2), min_size=1, max_size=3),
    name=st.sampled_from(["a.csv", "a.tsv"]),
    added=st.sampled_from(["prediction", "score", "teacher_p_yes", "p_yes"]),
)
def test_predictions_read_back_with_the_same_texts(tmp_path_factory, texts, name, added):
    path = tmp_path_factory.getbasetemp() / name

    write_rows(({"premise": a, "hypothesis": b, added: 1} for a, b in texts), path)

    assert [row.pair for row in read_rows(path, labelled=False)] == texts


@pytest.mark.parametrize(
    ("added", "texts"), [("prediction", ("@a", " - b")), ("note", ("'@a", " '- b"))]
)
def test_only_our_own_tables_lose_a_leading_quote(tmp_path, added, texts):
    (tmp_path / "a.csv").write_text(f"premise,hypothesis,{added}\n'@a, '- b,x\n")

    assert next(read_rows(tmp_path / "a.csv", labelled=False)).pair == texts


def test_rows_with_other_keys_and_nested_values_lose_nothing(tmp_path):
    write_rows([{"a": "x\ry"}, {"b": {"é": [1, None]}, "a": None}], tmp_path / "a.csv")

    assert cells(tmp_path / "a.csv") == [["a", "b"], ["x\ny", ""], ["", '{"é": [1, null]}']]


def test_a_failure_leaves_the_older_file_and_nothing_else(tmp_path):
    def rows():
        yield {"a": 1}
        raise DataError("bad row")

    path = tmp_path / "a.jsonl"
    path.write_text("old")

    with pytest.raises(DataError, match="bad row"):
        write_rows(rows(), path)

    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.xlsx", r"\.csv, \.tsv or \.jsonl"),
        ("file/a.csv", "cannot be written"),
        ("d.csv", "folder"),
    ],
)
def test_a_bad_path_is_refused_before_any_row_is_taken(tmp_path, name, message):
    (tmp_path / "file").touch()
    (tmp_path / "d.csv").mkdir()
    rows = iter([{"a": 1}])

    with pytest.raises(DataError, match=message):
        write_rows(rows, tmp_path / name)

    assert next(rows) == {"a": 1}


def test_any_cell_becomes_strict_json():
    values = [
        (datetime.date(2020, 1, 2), "2020-01-02"),
        (b"text", "text"),
        (b"\xff", "/w=="),
        (float("nan"), None),
        (float("inf"), "inf"),
        (pd.NaT, None),
        (decimal.Decimal("1.10"), "1.10"),
        (np.array([0.5, np.nan], np.float32), [0.5, None]),
        (np.int64(3), 3),
    ]

    line = json_line({"cells": [value for value, _ in values]})

    assert json.loads(line) == {"cells": [expected for _, expected in values]}
