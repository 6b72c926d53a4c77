"""`label`: a teacher's answers, new pairs, and resuming."""

import json

import numpy as np
import pytest

import rtezoo
from rtezoo import tasks
from rtezoo.distillation import teachers
from rtezoo.distillation.augmentation import HeldOut, augment, text_key
from rtezoo.runtime.run import Run
from rtezoo.tasks.base import SAMPLE
from tests.support import keyed_vectors, sample

ENTAILMENT, RANKING = map(tasks.find, ("entailment", "ranking"))
TRAIN = sample("train", 200)
PAIRS = [row[:2] for row in TRAIN]
VECTORS = keyed_vectors(sorted({w for pair in PAIRS for w in " ".join(pair).lower().split()}))


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.tsv.gz"])
def test_what_a_vote_labels_is_read_back_for_training(command, trained, lexical, tmp_path, name):
    vote = rtezoo.vote([trained, lexical], out=tmp_path / "vote", verbose=False)
    given = f"--teacher={vote.path}", f"--data={SAMPLE / 'dev.csv'}", f"--out={tmp_path / name}"

    command("label", *given)

    examples, rows = ENTAILMENT.read(tmp_path / name, "train"), sample("dev")
    assert [examples.labels[n] for n in examples.targets] == [row[2] for row in rows]
    np.testing.assert_allclose(examples.teacher, vote.predict_proba(examples.pairs()), atol=1e-4)
    assert "exists" in command("label", *given, fails=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == [name, "vote"]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_text_like_a_formula_is_safe_in_the_table_and_exact_in_training(lexical, tmp_path, name):
    pairs = [("=SUM(A1)", "- a dog"), ("'=quoted", "'tis a dog"), ("-1", "@home")]

    rtezoo.label(lexical, pairs, out=tmp_path / name, verbose=False)

    assert "\n'=SUM(A1)" in (tmp_path / name).read_text()
    assert list(ENTAILMENT.read(tmp_path / name, "train").pairs()) == pairs
    retyped = (tmp_path / name).read_text().replace("teacher_", "Teacher ")
    (tmp_path / name).write_text(retyped)
    assert list(ENTAILMENT.read(tmp_path / name, "train").pairs()) == pairs


def test_a_column_that_only_begins_like_a_teachers_leaves_the_text_alone(tmp_path):
    (path := tmp_path / "a.csv").write_text("premise,hypothesis,label,Teacher prompt\n'=1,b,x,c\n")

    assert list(ENTAILMENT.read(path, "test").pairs()) == [("'=1", "b")]


def test_a_blank_answer_in_an_faq_is_not_labelled_right(ranker, tmp_path):
    rtezoo.label(ranker, [("Why?", "Because."), ("How?", " ")], out=tmp_path / "a.jsonl")

    assert [row["label"] for row in lines(tmp_path / "a.jsonl")] == ["1", ""]


def test_a_rankers_new_answers_join_their_questions(ranker, tmp_path):
    faq = sample("faq", 10)
    rows = [{"qid": n, "question": q, "answer": a, "label": 1} for n, (q, a) in enumerate(faq)]
    out = tmp_path / "out.jsonl"

    rtezoo.label(ranker, rows, out=out, augment=30, vectors=VECTORS, verbose=False)

    examples = RANKING.read(out, "train")
    assert (len(examples), len(examples.sizes), examples.rights.sum()) == (40, 10, 10)
    np.testing.assert_allclose(examples.teacher[:, 0], ranker.predict(examples.pairs()), atol=1e-3)


def test_an_interrupted_labelling_goes_on_where_it_stopped(lexical, tmp_path, monkeypatch):
    monkeypatch.setattr(teachers, "_CHUNK", 50)
    outputs, asked = Run.outputs, []

    def failing_once(run, pairs):
        asked.append(len(pairs))
        if len(asked) == 3:
            raise KeyboardInterrupt
        return outputs(run, pairs)

    def label(name):
        arguments = {"augment": 20, "vectors": VECTORS, "verbose": False}
        return rtezoo.label(lexical, TRAIN, out=tmp_path / name, **arguments)

    whole = label("whole.jsonl")
    monkeypatch.setattr(Run, "outputs", failing_once)
    with pytest.raises(KeyboardInterrupt):
        label("resumed.jsonl")
    (progress,) = tmp_path.glob("resumed*")
    progress.write_bytes(progress.read_bytes() + b"half a chunk")

    assert label("resumed.jsonl").read_text() == whole.read_text()
    assert asked == [50, 50, 50, 50, 50, 20]
    assert not progress.exists()


def test_no_held_out_pair_reaches_the_teacher(lexical, tmp_path):
    dev = [(premise.upper(), hypothesis.rstrip(".")) for premise, hypothesis in PAIRS[:20]]

    out = rtezoo.label(
        lexical, TRAIN, out=tmp_path / "a.jsonl", augment=300, exclude=dev, vectors=VECTORS
    )

    rows = lines(out)
    assert [(row["premise"], row["hypothesis"]) for row in rows[:180]] == PAIRS[20:]
    assert all(row["teacher_augmentation"] and not row["label"] for row in rows[180:])
    assert len(rows) == 480


def test_a_held_out_sentence_seeds_nothing():
    held = ("A quokka naps on the zeppelin.", "The quokka rests.")
    pairs = [*PAIRS, (held[0], "It is a wombat."), ("A wombat digs.", held[1])]
    vectors = keyed_vectors([*VECTORS.index_to_key, "quokka", "zeppelin", "wombat"])

    def text(**arguments):
        return " ".join(" ".join(made[:2]) for made in augment(pairs, 3000, vectors, **arguments))

    spared = text(held_out=HeldOut([held])).lower()
    assert "quokka" in text() and not any(word in spared for word in ("quokka", "wombat"))


def test_new_pairs_are_new_seeded_and_made_of_training_words():
    made = list(augment(PAIRS, 1000, VECTORS, seed=1))

    keys = {(text_key(first), text_key(second)) for first, second, *_ in [*made, *PAIRS]}
    words = {text_key(word) for pair in PAIRS for word in " ".join(pair).split()}
    assert len(keys) == 1000 + len(set(PAIRS))
    assert {text_key(word) for each in made for word in " ".join(each[:2]).split()} <= words
    assert {m.kind for m in made} == {"recombined", "word_swap", "deletion", "swapped_sides"}
    assert made[:500] == list(augment(PAIRS, 500, VECTORS, seed=1))
    assert made[:500] != list(augment(PAIRS, 500, VECTORS, seed=2))


def test_little_data_gives_as_many_pairs_as_it_can():
    assert [made[:2] for made in augment([("man", "is")], 99, keyed_vectors(["man"]))] == [
        ("is", "man")
    ]


def test_the_teachers_labels_must_meet_the_datas(lexical, tmp_path):
    rows, out = (
        [("A dog runs.", "It moves.", "yes"), ("A dog.", "A cat.", "no")],
        tmp_path / "a.jsonl",
    )
    with pytest.raises(rtezoo.DataError, match="has the label 'yes'"):
        rtezoo.label(lexical, rows, out=out, verbose=False)

    names = {"entailment": "yes", "neutral": "no", "contradiction": "no"}
    rtezoo.label(lexical, rows, out=out, label_map=names, verbose=False)

    (p,) = lexical.predict_proba([rows[0][:2]])
    examples = ENTAILMENT.read(out, "train", label_map=names)
    assert examples.labels == ("no", "yes")
    np.testing.assert_allclose(examples.teacher[0], [1 - p[0], p[0]], atol=1e-4)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("grade,id,x,y,asked,said\n", {"question": "asked", "answer": "said", "label": "grade"}),
        ("", {"question": "5", "answer": "6", "label": "1"}),
    ],
    ids=["named", "numbered"],
)
def test_the_flags_that_read_the_input_read_the_output(ranker, tmp_path, name, header, columns):
    (data := tmp_path / "a.csv").write_text(f"{header}2,1,,,Why?,Because.\n1,2,,,Why?,No.\n")
    reading = {"columns": columns, "label_map": {2: 1, 1: 0}}

    out = rtezoo.label(ranker, data, out=tmp_path / name, verbose=False, **reading)

    examples = RANKING.read(out, "train", **reading)
    assert list(examples.pairs()) == [("Why?", "Because."), ("Why?", "No.")]
    assert examples.targets.tolist() == [1, 0] and np.isfinite(examples.teacher).all()


@pytest.mark.parametrize("columns", [None, {"label": "-"}])
def test_an_faqs_answers_stay_right_and_its_new_ones_unlabelled(ranker, tmp_path, columns):
    given = {"out": tmp_path / "a.jsonl", "augment": 30, "vectors": VECTORS, "columns": columns}

    examples = RANKING.read(
        rtezoo.label(ranker, sample("faq", 10), **given), "train", columns=columns
    )

    assert np.bincount(examples.targets + 1).tolist() == [30, 0, 10]
    assert examples.hold_out(0.1, seed=0)[1].sizes.tolist() == [10]


def test_the_input_is_never_written_over(command, lexical, tmp_path):
    (data := tmp_path / "a.csv").write_text("premise,hypothesis\na,b\n")
    given = f"--teacher={lexical.path}", f"--data={data}", f"--out={data}", "--overwrite"

    assert "replace the input" in command("label", *given, fails=True)
