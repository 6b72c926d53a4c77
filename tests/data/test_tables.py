import csv
import gzip
import io
import json
import os
from types import SimpleNamespace

import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtezoo.data import layouts
from rtezoo.data.columns import IfPresent
from rtezoo.data.tables import columns_to_remember, read_rows
from rtezoo.errors import DataError

HEADER = ["premise", "hypothesis", "label"]
PAIRS = [("A café, open.", 'He said "go".', "yes"), ("NA", "007", "no"), ("null", "", "no")]
CSV = 'premise,hypothesis,label\n"A café, open.","He said ""go"".",yes\nNA,007,no\nnull,,no\n'
TSV = 'premise\thypothesis\tlabel\nA café, open.\tHe said "go".\tyes\nNA\t007\tno\nnull\t\tno\n'
SEMICOLONS = 'premise;hypothesis;label\nA café, open.;"He said ""go"".";yes\nNA;007;no\nnull;;no\n'
OBJECTS = [dict(zip(HEADER, pair, strict=True)) for pair in PAIRS]
JSONL = "".join(json.dumps(row) + "\n" for row in OBJECTS)


def triples(source, **options):
    return [(row.first, row.second, row.label) for row in read_rows(source, **options)]


def written(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


SAVED_FORMS = {
    "clean.csv": CSV,
    "bare.tsv": TSV,
    "tabs.csv": TSV,
    "no_suffix": TSV,
    "bom.csv": "\ufeff" + CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.tsv": TSV.replace("\n", "\r"),
    "semicolons.csv": SEMICOLONS,
    "sep.csv": "sep=;\n" + SEMICOLONS,
    "titled.csv": 'My "pairs, March\n,,\n' + CSV,
    "titled.tsv": '"Pairs\n\n' + TSV,
    "blank_rows.csv": CSV.replace("\nNA", "\n\n,,\n  \nNA") + "\n\n",
    "joined.csv": CSV.replace("\nNA", "\n\ufeffpremise,hypothesis,label\nNA"),
    "names.csv": CSV.replace("premise,hypothesis,label", " Sentence 1 ,SENTENCE_2,Gold Label"),
    "header_ends_in_comma.csv": CSV.replace("label\n", "label,\n"),
    "rows_end_in_comma.csv": CSV.replace("\n", ",\n").replace("label,", "label"),
    "spaced.csv": CSV.replace(",h", ", h").replace(',"He', ', "He'),
    "excel.tsv": TSV.replace("A café, open.", '"A café, open."').replace(
        'He said "go".', '"He said ""go""."'
    ),
    "pandas.tsv": written([HEADER, *PAIRS], delimiter="\t"),
    "all_quoted.tsv": written([HEADER, *PAIRS], delimiter="\t", quoting=csv.QUOTE_ALL),
    "lines.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "lines.json": JSONL,
    "array.json": json.dumps(OBJECTS, indent=2),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(save, name):
    content = SAVED_FORMS[name].encode()

    assert triples(save(name, content)) == PAIRS
    assert triples(str(save(f"{name}.gz", gzip.compress(content)))) == PAIRS


def test_binary_formats_frames_and_rows_agree(tmp_path, save):
    frame = pd.DataFrame(OBJECTS)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    paths = [tmp_path / "a.parquet", tmp_path / "a.xlsx"]
    paths += [save(f"{path.name}.gz", gzip.compress(path.read_bytes())) for path in paths]
    in_memory = [frame, frame.itertuples(), frame.values, pyarrow.table(frame), OBJECTS, PAIRS]

    for source in paths + in_memory:
        assert triples(source) == PAIRS


def test_null_cells_of_a_frame_are_empty():
    frame = pd.DataFrame({"premise": ["a", None], "hypothesis": [7, 8], "label": [1.0, None]})

    for each in (frame, frame.convert_dtypes()):
        assert triples(each) == [("a", "7", "1"), ("", "8", "")]


def test_rows_say_where_they_start_and_keep_every_column(save):
    path = save("a.csv", 'Title\n,premise,hypothesis,x,x\n0,"a\nb",c,1,2\n\n1,d,e,3,4\n')

    first, second = read_rows(path, labelled=False)

    assert (first.where, first.first, first.label) == ("a.csv:3", "a\nb", None)
    assert second.where == "a.csv:6"
    assert second.cells == {"column 1": "1", "premise": "d", "hypothesis": "e", "x": "3", "x_": "4"}


def test_bare_quotes_in_a_tsv_swallow_nothing(save):
    rows = [
        ('"Whole."', '"Well, yes."', "a"),
        ('"Opens here', "b", "a"),
        ("between", "b", "a"),
        ('closes here"', '"Hi," he said', "b"),
        ('a 5" nail', '"last', "b"),
    ]
    path = save("a.tsv", "".join("\t".join(row) + "\n" for row in [HEADER, *rows]))

    assert triples(path) == rows


@settings(max_examples=150, deadline=None)
@given(
    rows=st.lists(st.tuples(*[st.text('a ",;\n', max_size=6)] * 2), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_quotes_comes_back(tmp_path_factory, rows, delimiter):
    rows = [(*row, "x") for row in rows]
    path = tmp_path_factory.getbasetemp() / "round_trip.txt"
    path.write_text(written([HEADER, *rows], delimiter=delimiter), newline="")

    assert triples(path) == rows


def test_a_quotation_that_spans_two_cells_of_a_tsv_leaves_both(save):
    path = save("a.tsv", 'label\tpremise\thypothesis\nx\t"Go on.\tThen stop."\n')

    assert triples(path) == [('"Go on.', 'Then stop."', "x")]


def test_a_quoted_last_cell_of_a_tsv_may_hold_tabs_and_line_breaks(save):
    path = save("a.tsv", 'label\tpremise\thypothesis\nx\t"a\tb"\t"c\n\nd"\ny\te\tf\n')

    assert triples(path) == [("a\tb", "c\n\nd", "x"), ("e", "f", "y")]


def test_a_very_long_cell_is_read_whole(save):
    text = "word, " * 100_000

    assert triples(save("a.csv", written([HEADER, (text, "b", "x")]))) == [(text, "b", "x")]


def test_columns_can_be_named_or_numbered(save):
    named = save("a.csv", "Verdict,My Text,Other\nx,a,b\n")
    headless = save("b.txt", "x;a, b;c\ny;d;e\n")
    numbers = {"premise": "2", "hypothesis": "3", "label": "1"}

    assert triples(
        named, columns={"premise": "my_text", "hypothesis": "other", "label": "verdict"}
    ) == [("a", "b", "x")]
    assert triples(headless, columns=numbers) == [("a, b", "c", "x"), ("d", "e", "y")]
    assert triples(save("c.csv", "label,premise,hypothesis\nx,a,b\n"), columns=numbers) == [
        ("a", "b", "x")
    ]


def test_a_dash_says_that_a_role_has_no_column(save):
    columns = {"question": 2, "answer": 3, "label": "-", "question_id": "-"}

    for content in ("qid,question,answer,label\n7,a,b,1\n", "7,a,b,1\n"):
        (row,) = read_rows(save("a.csv", content), columns=columns, layout=layouts.QUESTIONS)
        assert (row.pair, row.label, row.ids) == (("a", "b"), None, {})


def test_json_objects_may_differ_in_their_keys(save):
    lines = '{"premise": "a", "hypothesis": "b"}\n{"label": 2, "hypothesis": "d", "premise": "c"}'

    assert triples(save("a.jsonl", lines)) == [("a", "b", None), ("c", "d", "2")]


def test_prediction_does_not_mind_what_the_label_columns_hold():
    rows = [
        {"premise": "a", "hypothesis": "b", "labels": [1, 2]},
        {"premise": "c", "hypothesis": "d", "class": "x", "target": "y"},
    ]

    assert triples(rows, labelled=False) == [("a", "b", None), ("c", "d", None)]


def test_rows_are_streamed():
    def endless():
        while True:
            yield "a", "b"

    assert next(read_rows(endless(), labelled=False)).where == "row 1"


def test_a_workbook_gives_merged_cells_to_each_row_and_names_rival_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("train")
    for row in [HEADER, ["a", "b", 1], [None, "c", 0]]:
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    book.save(tmp_path / "one.xlsx")
    book.create_sheet("dev").append(HEADER)
    book.save(tmp_path / "two.xlsx")

    assert triples(tmp_path / "one.xlsx") == [("a", "b", "1"), ("a", "c", "0")]
    with pytest.raises(DataError, match=r"sheets \['train', 'dev'\]"):
        triples(tmp_path / "two.xlsx")


def test_parallel_files_are_read_together_and_must_match(save):
    save("s1.test", "a\nb\n")
    second = save("s2.test", "c\n\n")
    assert triples(second, labelled=False) == [("a", "c", None), ("b", "", None)]

    save("labels.test", "x\n")
    with pytest.raises(DataError, match=r"labels\.test ends before line 2"):
        triples(second)


def test_a_row_may_lack_last_cells_that_are_not_used(save):
    noted = save("a.csv", "premise,hypothesis,label,note\na,b,x\nc,d,y,sure\ne,f,x\n")
    partly = save("b.csv", "premise,hypothesis,label\na,b\nc,d,y\n")

    assert triples(noted) == [("a", "b", "x"), ("c", "d", "y"), ("e", "f", "x")]
    assert triples(partly, labelled=False) == [("a", "b", ""), ("c", "d", "y")]


def test_blank_rows_are_kept_when_asked_for_as_pandas_counts_them(save):
    path = save("a.csv", "premise,hypothesis\r\na,b\r\n,\r\n\r\nc,d\r\n,\r\n\r\n")

    rows = list(read_rows(path, labelled=False, keep_blank=True))

    assert [list(row.pair) for row in rows] == pd.read_csv(path).fillna("").values.tolist()
    assert [row.is_blank for row in rows] == [False, True, False, True]
    assert triples(path, labelled=False) == [("a", "b", None), ("c", "d", None)]


class Dataset(list):
    """Has what the reader uses of `datasets.Dataset`."""

    features = None


@pytest.mark.parametrize("names", [["entailment", "neutral"], ["neutral", "entailment"]])
def test_class_numbers_are_read_as_the_names_that_come_with_them(tmp_path, names):
    features = {"label": {"names": names, "_type": "ClassLabel"}, "premise": {"_type": "Value"}}
    table = pyarrow.table(
        {"premise": ["a"] * 4, "hypothesis": ["b"] * 4, "label": [1, 0, -1, None]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    dataset = Dataset(table.to_pylist())
    dataset.features = {"premise": None, "hypothesis": None, "label": SimpleNamespace(names=names)}

    for source in (tmp_path / "a.parquet", table, dataset):
        labels = [row.label for row in read_rows(source)]
        assert labels == [names[1], names[0], "-1", ""]
        assert [label.code for label in labels[:2]] == [1, 0]


def test_a_list_of_one_label_is_that_label():
    rows = [{"text": "a", "hypothesis": "b", "label": label} for label in (["x"], [], [1.0])]

    for source in (rows, pyarrow.Table.from_pylist(rows[:2]).to_pandas()):
        assert [row.label for row in read_rows(source)] == ["x", "", "1"][: len(source)]
    with pytest.raises(DataError, match=r"row 1: has 2 labels, \['x', 'y'\]"):
        triples([("a", "b", ["x", "y"])])


def test_a_dotted_path_reaches_into_nested_values(save):
    tasks = [
        {"data": {"text": "a", "claim": "b"}, "annotations": [{"value": {"choices": ["x"]}}]},
        {"data": {"text": "c", "claim": "d"}, "annotations": []},
    ]
    columns = {"premise": "data.text", "hypothesis": "data.claim"}
    columns["label"] = "annotations.0.value.choices"
    nested = save("a.json", json.dumps(tasks))
    as_csv = save("a.csv", written([tasks[0], *(map(json.dumps, t.values()) for t in tasks)]))
    flat = pd.json_normalize(tasks)

    for source in (nested, as_csv, flat):
        assert triples(source, columns=columns) == [("a", "b", "x"), ("c", "d", None)]
    with pytest.raises(DataError, match=r"item 1: there is nothing at .* 'data\.txt'"):
        triples(nested, columns=columns | {"premise": "data.txt"})
    with pytest.raises(DataError, match=r"found no label column 'annotations\.1'"):
        triples(nested, columns=columns | {"label": "annotations.1"})


@pytest.mark.parametrize(
    ("remembered", "content", "label"),
    [
        ({"premise": "s2", "hypothesis": "s1", "label": "verdict"}, "s1,s2,verdict\nb,a,x", "x"),
        ({"premise": "s2", "hypothesis": "s1", "label": "verdict"}, "s1,s2,label\nb,a,x", "x"),
        ({"premise": "s2", "hypothesis": "s1", "label": "verdict"}, "Title\ns1,s2\nb,a", None),
        ({"premise": "review", "hypothesis": "s1"}, "s1,s2,label\na,b,x", "x"),
        ({"premise": "3", "hypothesis": "2", "label": "1"}, "x,b,a", "x"),
        ({"premise": "3", "hypothesis": "2", "label": "1"}, "Title\ns1,s2,label\na,b,x", "x"),
        ({"label": "verdict", "question_id": "q"}, "s1,s2,verdict,label\na,b,x,y", "x"),
        ({"premise": "d.0", "hypothesis": "d.1"}, 'd,n\n"[""a"", ""b""]",1', None),
    ],
)
def test_remembered_columns_apply_where_the_table_has_them(save, remembered, content, label):
    found = triples(save("a.csv", content), columns=IfPresent(remembered), labelled=False)

    assert found == [("a", "b", label)]


def test_remembered_columns_leave_plain_tuples_alone():
    swapped = IfPresent(premise="hypothesis", hypothesis="premise")

    assert triples(PAIRS, columns=swapped) == PAIRS
    assert triples(OBJECTS, columns=swapped) == [(b, a, label) for a, b, label in PAIRS]


def test_numbers_are_remembered_as_the_names_in_the_header(save, tmp_path):
    numbers = {"premise": "2", "hypothesis": "1"}
    os.mkfifo(tmp_path / "pipe")

    for named in (save("a.csv", CSV), [save("b.csv", CSV)], pd.DataFrame(OBJECTS)):
        remembered = columns_to_remember(named, numbers, layouts.PAIRS)
        assert remembered == {"premise": "hypothesis", "hypothesis": "premise"}
    for other in (save("c.csv", "a,b,x\n"), tmp_path / "pipe", rows := iter(PAIRS)):
        assert columns_to_remember(other, numbers | {"label": "-"}, layouts.PAIRS) == numbers
    assert list(rows) == PAIRS


FAULTS = [
    ("a.csv", CSV + "a,b,c,d\n", "a.csv:5: expected 3 cells, got 4"),
    ("a.csv", CSV + "a,b,c,\n", "a.csv:5: expected 3 cells, got 4"),
    ("a.tsv", TSV + "a\tb\n", "a.tsv:5: expected 3 cells, got 2"),
    ("a.csv", CSV + '"a,b,c\nd,e,f\n', "a.csv:5: a quote opens a cell"),
    ("a.csv", CSV.encode("cp1252"), "a.csv:2: not UTF-8 text"),
    ("a.csv", (CSV + "a,b,c\n" * 9000).encode() + b"\xe9,b,c\n", "a.csv:9005: not UTF-8"),
    ("a.csv", CSV.encode() + b"\0\1,b,c\n", "holds a zero byte"),
    ("a.csv", "\n", "a.csv is empty"),
    ("a.jsonl", "\n", "a.jsonl is empty"),
    ("a.csv", "a,b,c\n", "no premise column or hypothesis column among ['a', 'b', 'c']"),
    ("a.csv", "premise,hypothesis\na,b\n", "a.csv: found no label column"),
    ("a.csv", "premise,hypothesis,label,label\na,b,c,d\n", "could each be the label"),
    ("a.jsonl", JSONL + '{"premise": "a"\n', "a.jsonl:4: not valid JSON"),
    ("a.jsonl", JSONL + '{"premise": "a"}\n', "a.jsonl:4: found no hypothesis column"),
    ("a.jsonl", JSONL + "3\n", "a.jsonl:4: got 3, not an object"),
    ("a.jsonl", '{"premise": ["a"], "hypothesis": "b"}', "a.jsonl:1: the premise is a list"),
    ("a.jsonl", r'{"premise": "\ud83d", "hypothesis": "b"}', "a.jsonl:1: the premise is not valid"),
    ("a.json", '\n[\n{"premise": "a"},\n]', "not valid JSON"),
    ("a.csv.gz", CSV, "not a complete gzip file"),
    ("a.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-12], "not a complete gzip file"),
    ("a.parquet", CSV, "not a readable Parquet file"),
    ("a.xlsx", CSV, "not a readable Excel workbook"),
    ("a.xls", CSV, ".xls files are not read"),
]


@pytest.mark.parametrize(("name", "content", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_an_unusable_file_is_refused_with_its_cause(save, name, content, message):
    with pytest.raises(DataError) as raised:
        triples(save(name, content))

    assert message in str(raised.value)


def test_a_source_that_is_no_table_is_refused(tmp_path):
    for source, message in [
        (tmp_path / "absent.csv", "no such file"),
        (tmp_path, "is a folder"),
        ({"premise": "a"}, "if this is one row, put it in a list"),
        (7, "Cannot read rows from 7"),
        ([("a", "b", "c"), "ab"], "row 2: .* it holds 'ab'"),
    ]:
        with pytest.raises(DataError, match=message):
            triples(source)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"premis": "a"}, "Did you mean 'premise'"),
        ({"premise": "0"}, "counted from 1"),
        ({"label": "verdict"}, "no label column 'verdict'"),
        ({"premise": "1", "hypothesis": "9"}, "no hypothesis column '9'"),
        ({"premise": "1", "hypothesis": "premise"}, "both the premise and the hypothesis"),
    ],
)
def test_wrong_columns_are_refused(save, columns, message):
    with pytest.raises(DataError, match=message):
        triples(save("a.csv", CSV), columns=columns)
