import pytest

from rtezoo.data.examples import read_examples
from rtezoo.data.ranking.question_tables import read_questions
from rtezoo.errors import DataError

READERS = pytest.mark.parametrize("read", [read_examples, read_questions])


def table(*splits, column="split", labels=(0, 1)):
    return [
        {"question": f"q{n}", "answer": f"a{label}", "label": label, column: split}
        for n, split in enumerate(splits)
        for label in labels
    ]


def asked(examples):
    return sorted({first for first, _ in examples.pairs()})


@READERS
@pytest.mark.parametrize(
    ("column", "splits"),
    [
        ("split", ("train", "dev", "test")),
        ("Split", ("Training", " validation", "Testing")),
        ("SemEval_set", ("TRAIN", "TRIAL", "TEST")),
        ("partition", ("train_r1", "dev_matched", "held-out")),
    ],
)
def test_each_split_gets_its_own_rows_from_one_reading(read, column, splits, caplog):
    rows = table(*splits, splits[0], column=column)

    train = read(iter(rows), split="train")

    assert asked(train) == ["q0", "q3"]
    assert {name: asked(part) for name, part in train.other_splits.items()} == {
        "dev": ["q1"],
        "test": ["q2"],
    }
    assert "q1" not in train.texts
    assert (asked(read(rows, split="dev")), asked(read(rows, split="test"))) == (["q1"], ["q2"])
    assert "taking the 2 test rows of 8" in caplog.text


@READERS
def test_all_rows_are_taken_if_they_have_one_split_or_the_user_says_so(read):
    assert len(read(table("test", "TEST"), split="train")) == 4
    assert len(read(table("train", "test"), split="train", columns={"split": "-"})) == 4


@READERS
def test_unlabelled_test_rows_are_passed_over_and_dev_is_scored(read):
    rows = table("train", "dev") + table("test", "test", labels=[-1])

    train = read(rows, split="train")

    assert (train.skipped, [*train.other_splits]) == (0, ["dev"])
    assert asked(read(rows, split="test")) == ["q1"]


def test_a_label_of_the_test_rows_alone_is_no_class_of_the_model():
    rows = table("train") + table("test", labels=[2])

    assert read_examples(rows, split="train").labels == ("0", "1")


@READERS
@pytest.mark.parametrize(
    ("splits", "wanted", "message"),
    [
        (("train", "test"), "dev", "has train and test rows, but no dev rows"),
        (("dev", "test"), "train", "no train rows"),
        (("train", "extra"), "train", "row 3: the split is 'extra'"),
        (("test", ""), "train", "row 3: the split is ''"),
    ],
)
def test_a_doubtful_split_is_refused(read, splits, wanted, message):
    with pytest.raises(DataError, match=message):
        read(table(*splits), split=wanted)


@READERS
def test_a_column_of_something_else_is_passed_over_aloud_unless_it_was_named(read, caplog):
    assert len(read(table("easy", "hard"), split="train")) == 4
    assert "'easy' and 'hard' are not train, dev or test" in caplog.text
    with pytest.raises(DataError, match="the split is '0'"):
        read(table(0, 1, column="k"), split="train", columns={"split": "k"})


def test_an_faq_may_have_splits_and_ids_that_restart_in_each():
    rows = [
        {"qid": 1, "question": f"{split}?", "answer": f"{split} {n}", "split": split}
        for split in ("train", "test")
        for n in range(2)
    ]

    assert asked(read_questions(rows, split="test")) == ["test?"]
