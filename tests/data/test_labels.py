import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rtezoo.data.examples import read_examples
from rtezoo.data.ranking.question_tables import read_questions
from rtezoo.errors import DataError
from rtezoo.text.labels import label_places, same_labels

NLI = ("entailment", "neutral", "contradiction")


def rows(labels):
    return [(f"p{i}", f"h{i}", label) for i, label in enumerate(labels)]


def names(examples):
    return [examples.target_names[target] for target in examples.targets]


def save(path, labels):
    path.write_text(
        "premise,hypothesis,label\n" + "".join(",".join(r) + "\n" for r in rows(labels))
    )
    return path


def parquet(path, classes, codes, texts=("premise", "hypothesis")):
    features = {"label": {"names": classes, "_type": "ClassLabel"}}
    cells = {texts[0]: ["p"] * len(codes), texts[1]: [f"h{n}" for n in range(len(codes))]}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table({**cells, "label": codes}, metadata=metadata), path)
    return path


@pytest.mark.parametrize(
    "spelled",
    [("Entails", "neutral", "contradictory"), ("entailed", "NEUTRAL", "contradicts"), "enc"],
)
def test_the_usual_spellings_are_the_usual_three(spelled):
    examples = read_examples(rows([*spelled, *NLI]))

    assert (examples.labels, examples.targets.tolist()) == (NLI, [0, 1, 2] * 2)
    assert label_places(NLI, spelled[::-1]) == [2, 1, 0]
    assert same_labels(spelled, NLI)


def test_an_initial_alone_is_not_one_of_the_three():
    assert read_examples(rows("yn")).labels == ("n", "y")


def test_a_map_of_the_usual_name_covers_its_spellings_but_not_the_reverse():
    given = rows(["entails", "contradiction", "contradictory"])

    assert names(read_examples(given, label_map={"contradiction": "no"}))[1:] == ["no", "no"]
    assert read_examples(given, label_map={"contradictory": "-"}).skipped == 1


def test_a_model_with_two_spellings_of_one_label_is_right_with_either():
    theirs = ("contradiction", "contradictory", "entailment", "neutral")

    accepted = read_examples(rows(["contradictory", "neutral"])).with_labels(theirs).accepted()

    assert accepted.astype(int).tolist() == [[1, 1, 0, 0], [0, 0, 0, 1]]
    assert label_places(theirs, theirs) == [0, 1, 2, 3]
    assert not same_labels(theirs, NLI)
    assert not same_labels(NLI, theirs)


def test_stored_codes_fit_a_map_and_a_model_of_numbers_but_never_swap_names(tmp_path):
    path = parquet(tmp_path / "cb.parquet", ["entailment", "contradiction", "neutral"], [0, 1, 2])
    expected = ["entailment", "contradiction", "neutral"]

    assert names(read_examples(path)) == expected
    assert names(read_examples(path, label_map=dict(enumerate(NLI)))) == expected
    assert names(read_examples(path, label_map={0: "yes", 1: "no", 2: "-"})) == ["yes", "no"]
    assert names(read_examples(path).with_labels("012")) == ["0", "1", "2"]


def test_for_a_ranker_entailment_is_right(tmp_path):
    classes = ["entailment", "not_entailment"]
    path = parquet(tmp_path / "qnli.parquet", classes, [0, 1], ("question", "sentence"))

    assert read_questions(path).targets.tolist() == [1, 0]
    assert read_questions(path, label_map={0: 1, 1: 0}).targets.tolist() == [1, 0]


@pytest.mark.parametrize("labels", [NLI, "012"])
@pytest.mark.parametrize(
    "total",
    [
        ("Total", "", 30),
        ("", "Grand total:", 2),
        ("Total", 30, 30),
        ("", "", 30),
        ("Yhteensä", "", "30 kpl"),
        ("Rows", "", "=COUNTA(C2:C31)"),
    ],
)
def test_a_total_is_no_pair(labels, total):
    pairs = rows([*labels] * 10)

    examples = read_examples([*pairs, total])

    assert (examples.labels, examples.skipped) == (tuple(labels), 0)
    assert examples.fingerprint() == read_examples(pairs).fingerprint()


def test_a_total_is_no_candidate():
    pairs = rows("10" * 10)

    for total in ("Total", "", 10), ("", "", 10):
        assert len(read_questions([*pairs, total])) == 20
    assert len(read_questions([("How?", "So"), ("Total", "1")])) == 1


def test_an_empty_or_numeric_text_is_still_a_pair():
    pairs = [*rows("12" * 10), ("Two and two?", "4", "2"), ("Why?", "", "0"), ("How?", "", "0")]

    assert len(read_examples(pairs)) == 23


@pytest.mark.parametrize(
    "labels",
    [
        ["entailment", "not_entailment"],
        ["entailment", "non-entailment"],
        ["Entailment", "Not Entailed"],
        ["entails", "neutral"],
        ["entailment", "neutral"] * 10,
    ],
)
def test_two_way_data_accepts_all_but_entailment_from_a_three_way_model(labels):
    examples = read_examples(rows(labels))

    scored = examples.with_labels(NLI[::-1])

    assert len(examples.labels) == 2
    assert scored.two_way
    assert scored.with_labels(NLI[::-1]).targets.tolist() == scored.targets.tolist()
    assert scored.accepted()[:2].astype(int).tolist() == [[0, 0, 1], [1, 1, 0]]


def test_a_few_rows_without_a_contradiction_are_three_way_and_the_user_may_say_so_of_many():
    few = read_examples(rows(NLI[:2] * 5))
    many = read_examples(rows(NLI[:2] * 50), label_map={"neutral": "neutral"})

    for examples in few, many:
        assert not examples.with_labels(NLI).two_way
        assert examples.with_labels(NLI).accepted()[1].tolist() == [False, True, False]


@pytest.mark.parametrize("rest", ["not_entailment", "neutral"])
def test_a_two_way_model_takes_three_way_data_as_two_way(rest):
    scored = read_examples(rows(NLI)).with_labels(["entailment", rest])

    assert (scored.two_way, scored.targets.tolist()) == (True, [0, 1, 1])


@pytest.mark.parametrize("two_way", [["entailment", "not_entailment"], ["entails", "neutral"]])
def test_mixed_with_three_way_files_a_two_way_row_is_neutral_or_contradiction(tmp_path, two_way):
    examples = read_examples([save(tmp_path / "a.csv", NLI), save(tmp_path / "b.csv", two_way)])

    assert (examples.labels, examples.two_way) == (NLI, False)
    assert names(examples) == [*NLI, "entailment", "not_entailment"]
    assert examples.accepted()[-1].tolist() == [False, True, True]


def test_two_way_files_together_have_two_labels(tmp_path):
    rte = save(tmp_path / "a.csv", ["entailment", "not_entailment"])
    examples = read_examples([rte, save(tmp_path / "b.csv", ["entails", "neutral"])])

    assert (examples.labels, examples.targets.tolist()) == (
        ("entailment", "not_entailment"),
        [0, 1, 0, 1],
    )


def test_a_three_way_teacher_keeps_three_labels_on_two_way_data():
    shares = {f"teacher_p_{name}": p for name, p in zip(NLI, (0.2, 0.3, 0.5), strict=True)}
    table = [
        {"premise": "a", "hypothesis": "b", "label": label, **shares}
        for label in ("entailment", "not_entailment")
    ]

    examples = read_examples(table, soft_labels=True)

    assert (examples.labels, names(examples)) == (NLI, ["entailment", "not_entailment"])
    np.testing.assert_allclose(examples.teacher, [[0.2, 0.3, 0.5]] * 2, atol=1e-6)


def test_two_way_labels_do_not_fit_a_model_without_entailment():
    with pytest.raises(DataError, match="unknown label 'entailment'"):
        read_examples(rows(["entailment", "not_entailment"])).with_labels(["yes", "no"])
