import numpy as np
import pytest

from rtezoo.data.examples import read_examples
from rtezoo.errors import DataError

NLI = ("entailment", "neutral", "contradiction")


def labelled(labels, **options):
    return read_examples([(f"p{i}", f"h{i}", label) for i, label in enumerate(labels)], **options)


def triples(examples):
    texts, labels = examples.texts, examples.labels
    columns = zip(examples.first, examples.second, examples.targets, strict=True)
    return [(texts[first], texts[second], labels[target]) for first, second, target in columns]


def test_each_sentence_is_stored_once_and_skipped_rows_leave_none():
    examples = read_examples([("a", "b", "y"), ("gone", "b", "-"), ("a", "", "n"), ("b", "a", "y")])

    assert examples.texts == ["a", "b", ""]
    assert triples(examples) == [("a", "b", "y"), ("a", "", "n"), ("b", "a", "y")]
    assert {part.dtype.name for part in (examples.first, examples.second, examples.targets)} == {
        "int32"
    }


@pytest.mark.parametrize(
    ("given", "labels", "targets"),
    [
        (["CONTRADICTION", " Neutral ", "entailment"], NLI, [2, 1, 0]),
        (["spam ", "Spam", "Spam", "Ham"], ("Ham", "Spam"), [1, 1, 1, 0]),
        ([10, "2.0", 2, 2.0, "1.00E+01", "２"], ("2", "10"), [1, 0, 0, 0, 1, 0]),
        (["égal", "e\u0301gal", "007"], ("007", "égal"), [1, 1, 0]),
        ([True, "TRUE", False], ("False", "True"), [1, 1, 0]),
        (["EU", "NA"], ("EU", "NA"), [0, 1]),
    ],
)
def test_spellings_of_one_label_are_one_class(given, labels, targets):
    examples = labelled(given)

    assert (examples.labels, examples.targets.tolist()) == (labels, targets)


def test_unlabelled_rows_are_skipped_and_counted():
    examples = labelled([0, 1, 2, "-", -1, "", None, float("nan"), " "])

    assert (examples.labels, len(examples), examples.skipped) == (("0", "1", "2"), 3, 6)


@pytest.mark.parametrize("labels", [[1] * 20 + [-1], [-1, 0, 1], [-1.0, 0, 1, 2] * 3])
def test_minus_one_is_not_dropped_where_it_looks_like_a_class(labels):
    with pytest.raises(DataError, match=r"label_map=.*-1.: .NAME.*-1.: .-"):
        labelled(labels)

    assert labelled(labels, label_map={-1: -1}).labels[0] == "-1"
    assert labelled(labels, label_map={"-1": "no"}).skipped == 0
    assert labelled(labels, label_map={"-1": "-"}).skipped == labels.count(-1)


def test_doubtful_labels_get_a_notice(caplog):
    assert labelled([0, 1] * 10 + [-1]).skipped == 1
    assert "row 21: skipping the rows labelled -1" in caplog.text

    labelled(["yes", "no"] * 10 + ["yse"])
    assert "row 21: no other row has the label 'yse'" in caplog.text


@pytest.mark.parametrize("word", ["NA", "n/a", "NaN", "#DIV/0!"])
def test_a_word_for_no_value_among_numbers_is_not_taken_for_a_class(word):
    with pytest.raises(DataError, match=r"row 3: .* looks like a missing value"):
        labelled([0, 1, word])

    assert labelled([0, 1, word], label_map={word: "-"}).skipped == 1


def test_a_label_map_renames_and_merges():
    examples = labelled(
        [2, 0.0, "Maybe", 1], label_map={**dict(enumerate(NLI)), "maybe": "neutral"}
    )

    assert (examples.labels, examples.targets.tolist()) == (NLI, [2, 0, 1, 1])


@pytest.mark.parametrize("labels", [range(1001), np.linspace(0, 1, 30)])
def test_scores_and_free_text_are_not_labels(labels):
    with pytest.raises(DataError, match="holds scores or text"):
        labelled(labels)


def test_paths_are_joined_and_each_must_hold_a_labelled_row(tmp_path):
    first, second, third = (tmp_path / name for name in ("a.csv", "b.jsonl", "c.csv"))
    first.write_text("premise,hypothesis,label\na,b,yes\n")
    second.write_text('{"sentence1": "a", "sentence2": "c", "gold_label": "no"}')
    third.write_text("premise,hypothesis,label\n")

    examples = read_examples([first, str(second)])

    assert triples(examples) == [("a", "b", "yes"), ("a", "c", "no")]
    assert examples.source == "a.csv, b.jsonl"
    with pytest.raises(DataError, match=r"c\.csv: no labelled rows"):
        read_examples([first, third])
    with pytest.raises(DataError, match="no labelled rows"):
        labelled([-1, -1])
    with pytest.raises(DataError, match="no labelled rows"):
        read_examples([])


def test_the_fingerprint_follows_the_pairs_and_labels_only():
    rows = [("ab", "c", "yes"), ("d", "e", "no")]
    fingerprint = read_examples(rows).fingerprint()

    assert read_examples([("e", "x", "-"), *rows]).fingerprint() == fingerprint
    assert read_examples(rows).with_labels(["YES", "other", "NO"]).fingerprint() == fingerprint
    for changed in [("a", "bc", "yes"), ("c", "ab", "yes"), ("ab", "c", "no")]:
        assert read_examples([changed, rows[1]]).fingerprint() != fingerprint


def test_with_labels_matches_by_name():
    examples = labelled(["no", "yes", "no"])

    assert examples.with_labels(("Yes", "Maybe", "No")).targets.tolist() == [2, 0, 2]
    with pytest.raises(
        DataError, match=r"row 2: unknown label 'yes'.*\['no'\].*_map={.yes.: .NAME"
    ):
        examples.with_labels(["no"])


@pytest.mark.parametrize("seed", range(10))
def test_hold_out_keeps_premises_together_and_every_label_in_train(seed):
    rows = [(f"p{i // 3}", f"h{i}", NLI[i % 3]) for i in range(60)] + [("lone", "h", "rare")]
    examples = read_examples(rows)

    train, dev = examples.hold_out(0.3, seed)

    assert sorted(triples(train) + triples(dev)) == sorted(rows)
    assert len(dev) == 18
    assert not set(train.texts) & set(dev.texts)
    assert set(train.targets) == {0, 1, 2, 3}
    assert triples(examples.hold_out(0.3, seed)[1]) == triples(dev)
    assert triples(examples.hold_out(0.3, seed + 1)[1]) != triples(dev)


def test_hold_out_refuses_what_it_cannot_split():
    with pytest.raises(DataError, match=r"too few pairs \(2\).*`dev`"):
        labelled(["a", "b"]).hold_out(0.1, 0)
    with pytest.raises(DataError, match="between 0 and 1"):
        labelled(["a", "b"] * 5).hold_out(1, 0)
