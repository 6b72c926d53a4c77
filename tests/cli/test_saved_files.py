"""Files as people and their programs save them give the commands the same rows as clean ones."""

import csv
import io
import json

import openpyxl
import pytest
import tensorflow as tf

import rtezoo
from rtezoo.config import MAX_BYTES
from tests import support

TEXTS = [("Un café, “noir”", "NA"), ("null", "007"), ('He said "no', "two\nlines"), ("007", "=1+1")]
HEADERS = {
    "entailment": ["premise", "hypothesis", "label"],
    "ranking": ["question", "answer", "label"],
}


def delimited(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.active["B5"].data_type = "s"
    book.save(content := io.BytesIO())
    return content.getvalue()


def untidy(rows):
    header, *body = rows
    body = [
        [
            a,
            b,
            f" {label.upper() + '.' * (a == 'null') if isinstance(label, str) else float(label)} ",
        ]
        for a, b, label in body
    ]
    return [
        ["My pairs", "", ""],
        [],
        [f" {name.title()} " for name in header],
        body[0],
        ["", "", ""],
        *body[1:],
    ]


FORMS = {
    "bom.csv": lambda rows: delimited(rows).encode("utf-8-sig"),
    "unicode.txt": lambda rows: delimited(rows, "\t").encode("utf-16"),
    "big-endian.csv": lambda rows: ("\ufeff" + delimited(rows)).encode("utf-16-be"),
    "cp1252.csv": lambda rows: delimited(rows, ";").encode("cp1252"),
    "untidy.csv": lambda rows: delimited(untidy(rows), ";").encode(),
    "book.xlsx": workbook,
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("task", HEADERS)
def test_each_command_reads_what_a_clean_file_holds(task, name, command, lexical, ranker, tmp_path):
    run, labels = (ranker, [1, 0]) if task == "ranking" else (lexical, ["neutral", "entailment"])
    rows = [(*pair, labels[n % 2]) for n, pair in enumerate(TEXTS)]
    (path := tmp_path / name).write_bytes(FORMS[name]([HEADERS[task], *rows]))
    code_page = "cp1252" if name in ("cp1252.csv", "bom.csv", "untidy.csv") else None
    given = f"--model={run.path}", f"--data={path}", *[f"--code_page={code_page}"] * bool(code_page)

    learned = support.splits(run.task, path, rows, code_page=code_page).record
    scores = json.loads(command("evaluate", *given, "--json"))
    command("predict", *given, f"--out={tmp_path}/out.jsonl")

    assert learned["train"]["sha256"] == learned["dev"]["sha256"]
    assert scores == run.evaluate(rows)
    written = [
        [*json.loads(line).values()] for line in (tmp_path / "out.jsonl").read_text().splitlines()
    ]
    if name == "untidy.csv":
        assert written.pop(1) == ["", "", ""]
    assert [tuple(cells[:2]) for cells in written] == TEXTS
    assert [cells[3] for cells in written] == pytest.approx(run.predict(TEXTS), abs=1e-6)


@pytest.mark.usefixtures("small_default")
def test_a_code_page_is_asked_for_and_never_guessed(command, tmp_path):
    (tmp_path / "a.csv").write_bytes("premise,hypothesis,label\nnaïve,b,c\n".encode("cp1252"))
    given = "train", f"--train={tmp_path}/a.csv", f"--out={tmp_path}/run"

    assert "a.csv:2: not UTF-8 text (byte 0xef)" in (message := command(*given, fails=True))
    assert "--code_page=cp1252" in message
    assert "no code page 'western'" in command(*given, "--code_page=western", fails=True)


def test_training_says_what_it_read(tmp_path, capsys):
    rows = [("a", "b", "yes"), ("a", "c", "no"), ("d", "b", "no"), ("e", "f", "-")]

    rtezoo.train("feature_lr", train=rows, dev=[rows[0], ("d", "c", "no")], test=[("b", "a", "no")])

    train, dev, test = capsys.readouterr().err.splitlines()[:3]
    assert train.endswith("(no 67%, yes 33%); 1 unlabelled rows skipped")
    assert dev.endswith("1 also in train, which flatters its score") and test.endswith(
        "0 also in train"
    )


def test_a_long_text_is_refused_by_file_and_line_unless_it_may_be_cut(command, lexical, tmp_path):
    for folder, text in (("short", "a"), ("long", "word " * 5000)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.csv").write_text(
            f"premise,hypothesis,label\nb,c,neutral\n{text},c,entailment"
        )
    long, both = f"{tmp_path}/long/a.csv", f"{tmp_path}/short/a.csv,{tmp_path}/long/a.csv"
    training = (
        "train",
        "--model=feature_lr",
        f"--train={both}",
        f"--dev={long}",
        f"--out={tmp_path}/run",
    )

    assert "long/a.csv:3: A text is longer" in command(*training, fails=True)
    for name in ("evaluate", "predict"):
        given = name, f"--model={lexical.path}", f"--data={long}"
        assert "a.csv:3: A text is longer" in command(*given, fails=True)
        assert command(*given, "--truncate")
    command(*training, "--truncate")

    export = tf.saved_model.load(tmp_path / "run/saved_model/1")
    texts = tf.constant(["word " * 4096, "word " * 4096 + "c", "word " * MAX_BYTES])
    cut = export.signatures["serving_default"](premise=texts, hypothesis=tf.constant(["c"] * 3))
    assert len({tuple(row) for row in cut["probabilities"].numpy()}) == 1
    with pytest.raises(rtezoo.DataError, match="or 1 MiB"):
        lexical.predict([("x" * (MAX_BYTES + 1), "c")])


def test_predictions_line_up_with_the_input_and_read_back(command, lexical, tmp_path):
    pairs = [["@anna A dog runs.", "- A dog runs."], ["", ""], ["It is cold.", " =5 degrees."]]
    (tmp_path / "in.csv").write_text(delimited([["premise", "hypothesis"], *pairs]))

    for source, out in (("in.csv", "a.csv"), ("a.csv", "b.jsonl")):
        files = f"--data={tmp_path / source}", f"--out={tmp_path / out}"
        command("predict", f"--model={lexical.path}", *files)

    rows = [json.loads(line) for line in (tmp_path / "b.jsonl").read_text().splitlines()]
    assert [[row["premise"], row["hypothesis"]] for row in rows] == pairs
    assert [row["prediction"] for row in rows] == [row.get("prediction_2", "") for row in rows]
    assert [bool(row["prediction"]) for row in rows] == [True, False, True]
