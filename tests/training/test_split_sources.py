import json

import pytest

import rtezoo
from rtezoo import tasks
from tests import support
from tests.data.ranking.test_candidates import beir
from tests.support import sample

SPLITS = ["train"] * 36 + ["dev"] * 12 + ["test"] * 12
ROWS = [
    {"premise": premise, "hypothesis": hypothesis, "label": label, "split": split}
    for (premise, hypothesis, label), split in zip(sample("train"), SPLITS, strict=False)
]


def sizes(task, train, dev=None, test=None, data=None):
    splits = support.splits(tasks.find(task), train, dev, test, data)
    return [part and len(part) for part in splits[:3]], splits.record["dev"]["held_out"]


def written(path):
    return [*map(json.loads, path.read_text().splitlines())]


def test_dev_and_test_come_from_the_split_column_unless_they_are_given():
    assert sizes("entailment", iter(ROWS)) == ([36, 12, 12], False)
    assert sizes("entailment", ROWS, sample("dev"), sample("test", 30)) == ([36, 90, 30], False)


def test_without_dev_rows_a_part_of_the_train_rows_is_held_out():
    (train, dev, test), held_out = sizes("entailment", ROWS[:36] + ROWS[48:])

    assert (train + dev, test, held_out) == (36, 12, True)


@pytest.mark.parametrize(
    ("qrels", "expected"),
    [
        ({"train": ["q0 d0 1", "q1 d1 1"], "dev": ["q2 d2 1"]}, ([2, 3, None], False)),
        ({"dev": ["q0 d0 1", "q1 d1 1", "q2 d2 1"]}, ([2, 3, None], True)),
    ],
)
def test_a_beir_folder_never_selects_on_what_it_trains_on(tmp_path, qrels, expected):
    assert sizes("ranking", None, data=str(beir(tmp_path, **qrels))) == expected


def test_evaluate_takes_the_test_rows_and_a_vote_the_dev_rows(trained, lexical):
    rows = ROWS[:-1]

    voted = rtezoo.vote([trained, lexical], dev=rows, verbose=False)

    assert trained.evaluate(rows)["examples"] == 11
    assert voted.metrics["dev"]["examples"] == 12


@pytest.mark.parametrize("exclude", [None, ROWS])
def test_label_takes_the_train_rows_and_makes_no_pair_from_the_others(trained, tmp_path, exclude):
    out = tmp_path / "a.jsonl"

    rtezoo.label(trained, ROWS, out=out, augment=20, exclude=exclude, verbose=False)

    rows, held_out = written(out), {row["hypothesis"] for row in ROWS[36:]}
    assert [row["hypothesis"] for row in rows[:36]] == [row["hypothesis"] for row in ROWS[:36]]
    assert len(rows) == 56
    assert not held_out & {row[side] for row in rows[36:] for side in ("premise", "hypothesis")}


def test_label_scores_a_triplets_negative(ranker, tmp_path):
    rows = [{"query": "How?", "positive": "So", "negative": "Never"}]

    out = rtezoo.label(ranker, rows, out=tmp_path / "a.jsonl", verbose=False)

    assert [(row["answer"], row["label"]) for row in written(out)] == [("So", "1"), ("Never", "0")]
