"""A run reads what it is given by name, and as its training did."""

import collections
import json

import numpy as np
import pandas as pd
import pytest

import rtezoo
from tests.support import sample

ROWS = sample("dev")
PAIRS = [row[:2] for row in ROWS]
FIRSTS, SECONDS, LABELS = map(list, zip(*ROWS, strict=True))
Backwards = collections.namedtuple("Backwards", ["hypothesis", "premise"])


@pytest.mark.parametrize(
    "pairs",
    [
        {"hypothesis": SECONDS, "premise": FIRSTS},
        pd.DataFrame({"hypothesis": SECONDS, "passage": FIRSTS}),
        [Backwards(second, first) for first, second in PAIRS],
        [{"hypothesis": second, "premise": first} for first, second in PAIRS],
    ],
    ids=["columns", "frame", "named tuples", "dicts"],
)
def test_pairs_are_read_by_name(lexical, pairs):
    np.testing.assert_array_equal(lexical.predict_proba(pairs), lexical.predict_proba(PAIRS))


def test_unusual_columns_are_named_in_python_and_a_missing_text_is_empty(lexical):
    frame = pd.DataFrame({"id": 1, "b": ["It runs.", np.nan], "a": ["A dog.", "A cat."]})

    with pytest.raises(rtezoo.DataError, match="`columns="):
        lexical.predict(frame)
    got = lexical.predict_proba(frame, columns={"premise": "a", "hypothesis": "b"})

    expected = lexical.predict_proba([("A dog.", "It runs."), ("A cat.", "")])
    np.testing.assert_array_equal(got, expected)


def test_a_tables_texts_are_ranked_and_embedded_and_not_its_column_names(ranker, trained):
    frame = pd.DataFrame({"id": range(3), "text": SECONDS[:3]})

    assert ranker.rank("Who runs?", frame) == ranker.rank("Who runs?", SECONDS[:3])
    np.testing.assert_array_equal(trained.embed({"text": SECONDS}), trained.embed(SECONDS))


@pytest.mark.usefixtures("without_exports")
def test_a_run_keeps_its_columns_and_label_map_for_files_that_have_them(command, tmp_path):
    names = {"e": "entailment", "n": "neutral", "c": "contradiction"}
    table = {"sentence1": SECONDS, "sentence2": FIRSTS, "label": [each[0] for each in LABELS]}
    pd.DataFrame(table).to_csv(path := tmp_path / "backwards.csv", index=False)
    columns = {"premise": "sentence2", "hypothesis": "sentence1"}
    given = {"columns": columns, "label_map": names, "c": 1, "verbose": False}
    rtezoo.train("feature_lr", train=path, dev=path, out=tmp_path / "run", **given)
    run, flags = rtezoo.load(tmp_path / "run"), (f"--model={tmp_path}/run", f"--data={path}")

    scores = json.loads(command("evaluate", *flags, "--json"))
    lines = command("predict", *flags).splitlines()

    assert scores == run.evaluate(ROWS) and scores["accuracy"] > 0.9
    assert [line.split()[0] for line in lines] == run.predict(PAIRS) == run.predict(table)
    backwards = run.evaluate(path, columns={"premise": "sentence1", "hypothesis": "sentence2"})
    assert backwards["accuracy"] < scores["accuracy"]


def test_a_runs_columns_also_serve_when_it_teaches_or_is_fine_tuned(trained, tmp_path):
    swapped = {"premise": "s2", "hypothesis": "s1"}
    run = rtezoo.Run(trained.predictor, {"reading": {"columns": swapped}})
    rows = sample("train", 12)
    table = [{"s1": second, "s2": first, "label": label} for first, second, label in rows]

    out = rtezoo.label(run, table, out=tmp_path / "a.jsonl", verbose=False)
    tuned = rtezoo.train(init=run, train=table, dev=rows, epochs=1, verbose=False)

    assert [*run.read(out).pairs()] == [row[:2] for row in rows]
    assert tuned.record["data"]["train"]["sha256"] == tuned.record["data"]["dev"]["sha256"]
    assert tuned.record["reading"] == {"columns": swapped}
