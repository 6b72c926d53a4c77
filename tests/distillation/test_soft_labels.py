"""Learning from a teacher's columns."""

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import log_softmax, softmax

import rtezoo
from rtezoo import tasks
from rtezoo.config import ClassifierTraining, RankerTraining
from tests.support import SMALL, sample, small_options, tiny, trainer

ENTAILMENT, RANKING = map(tasks.find, ("entailment", "ranking"))
LABELS = ("entailment", "neutral", "contradiction")
FAQ = sample("faq", 12)


def row(premise, hypothesis, label=None, shares=None):
    cells = {"premise": premise, "hypothesis": hypothesis, "label": label}
    return cells | {f"teacher_p_{n}": p for n, p in zip(LABELS, shares or [None] * 3, strict=True)}


def only_soft_labels(rows):
    shares = {label: [0.9 if label == name else 0.05 for name in LABELS] for label in LABELS}
    soft = (row(*pair, None, shares[label]) for *pair, label in rows)
    return [{name: cell for name, cell in each.items() if name != "label"} for each in soft]


def losses(examples, model, options):
    """Returns the loss of each unit in one batch of them all, and the units' numbers."""
    made = trainer(model, examples, options)
    ((batch,),) = made.batches.epoch(0)
    order = made.batches.order(0, *made.batches.sampler.units(0))
    return made.objective(model, batch).numpy(), order


def test_a_pair_learns_from_its_label_its_teacher_or_both():
    p = [0.7, 0.2, 0.1]
    rows = [row("a dog", "runs", "neutral", p), row("a man", "sleeps", None, p)]
    rows += [row("two", "an animal", "entailment"), row("no", "answer")]
    model, examples = tiny("fast_align"), ENTAILMENT.read(rows, "train")

    got, order = losses(examples, model, ClassifierTraining(teacher_weight=0.75))

    z = model({side: [each[side] for each in rows] for side in model.fields}).numpy()
    soft = -4 * log_softmax(z / 2, axis=1) @ softmax(np.log(p) / 2)
    gold = -log_softmax(z, axis=1)
    expected = np.array([0.25 * gold[0, 1] + 0.75 * soft[0], soft[1], gold[2, 0]])
    assert examples.skipped == 1
    np.testing.assert_allclose(got, expected[order], rtol=1e-4)


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_question_learns_its_teachers_order_at_any_scale(scale):
    given = [("q", "a", 1, 3.0), ("q", "b c", 0, 1.0), ("q", "d", None, 2.0), ("q", "e", 0, None)]
    given += [
        ("r", "a", None, -1.0),
        ("r", "f", 0, 5.0),
        ("s", "b c", 1, None),
        ("s", "a", 0, None),
    ]
    names = "question", "answer", "label", "teacher_score"
    rows = [dict(zip(names, (*x, t and t * scale), strict=True)) for *x, t in given]
    model, options = (
        tiny("gru_ranker"),
        RankerTraining(negatives=0, margin=0.5, teacher_weight=0.75),
    )

    got, order = losses(RANKING.read(rows, "train"), model, options)

    s = np.array(rtezoo.Run(model).predict([each[:2] for each in given]))
    spread = 0.5 * np.std([1, -1, 0, -3, 3])
    q = -0.5 * softmax(np.array([3, 1, 2]) / spread) @ log_softmax(s[:3] / 0.5)
    r = -0.5 * softmax(np.array([-1, 5]) / spread) @ log_softmax(s[4:6] / 0.5)
    hinge = np.maximum(0, 0.5 - s[[0, 0, 6]] + s[[1, 3, 7]])
    expected = np.array([0.25 * hinge[:2].mean() + 0.75 * q, r, hinge[2]])
    np.testing.assert_allclose(got, expected[order], rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", rtezoo.list_models())
def test_every_neural_model_gets_a_gradient_from_a_teacher_alone(name):
    if name == "feature_lr":
        soft, gold = (
            rtezoo.train(name, train=rows, dev=sample("dev"), verbose=False)
            for rows in (only_soft_labels(sample("train", 90)), sample("train", 90))
        )
        assert soft.metrics["dev"] == gold.metrics["dev"]
        return
    model = tiny(name)
    task = tasks.find(model.task)
    scored = [{"question": "q", "answer": a, "teacher_score": n} for n, (_, a) in enumerate(FAQ)]
    examples = task.read(only_soft_labels(sample("train", 6)) if model.labels else scored, "train")
    made = trainer(model, examples, model.Fitting())
    ((batch,),) = made.batches.epoch(0)

    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(made.objective(model, batch))

    assert 1e-3 < tf.linalg.global_norm(tape.gradient(loss, model.trainable_weights)) < np.inf


@pytest.mark.slow
def test_a_model_trained_without_labels_comes_to_agree_with_its_teacher():
    rows = sample("train", 150)
    options = SMALL | {"units": 16, "hidden": 32, "vector_size": 16, "epochs": 6}
    options |= {"towers": 1, "composer": "convolution", "fused": 64, "filters": 64, "min_steps": 40}

    run = rtezoo.train(
        "fast_align",
        train=only_soft_labels(rows),
        dev=only_soft_labels(rows),
        verbose=False,
        **options,
    )

    assert run.labels == LABELS
    assert run.evaluate(rows)["accuracy"] > 0.8


@pytest.mark.slow
def test_a_ranker_trains_and_holds_out_without_labels():
    rows = [
        {"question": question, "answer": answer, "teacher_score": 5.0 * (i == j)}
        for i, (question, _) in enumerate(FAQ)
        for j, (_, answer) in enumerate(FAQ)
    ]
    name = "fast_align_ranker"

    run = rtezoo.train(name, train=rows, epochs=1, verbose=False, **small_options(name))

    assert (run.metrics["dev"]["questions"], run.metrics["dev"]["examples"]) == (1, 12)


def test_only_labelled_pairs_are_held_out_or_scored():
    rows = [row(*each) for each in sample("train", 90)] + only_soft_labels(sample("dev"))

    train, dev = ENTAILMENT.read(rows, "train").hold_out(0.2, seed=0)

    assert set(dev.pairs()) <= {each[:2] for each in sample("train", 90)}
    assert 18 <= len(dev) <= 21 and len(train) == len(rows) - len(dev)
    assert [len(ENTAILMENT.read(rows, split)) for split in ("dev", "test")] == [90, 90]


def test_augmented_pairs_need_a_dev_set_of_their_own():
    rows = only_soft_labels(sample("train", 30))
    rows[-1]["teacher_augmentation"] = "deletion"

    with pytest.raises(rtezoo.ConfigError, match="Give `dev`"):
        rtezoo.train("fast_align", train=rows, verbose=False, **SMALL)


def test_columns_are_matched_to_labels_by_name_however_they_are_typed(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Premise;Hypothesis;Teacher P Neutral;teacher_p_CONTRADICTION;teacher-p-entailment;Label;"
        "teacher_name\na;b;0,2;10%;7e-1;Entailment;Ms Lee\n"
    )
    merged = {"neutral": "other", "contradiction": "other"}

    plain = ENTAILMENT.read(tmp_path / "a.csv", "train")
    mapped = ENTAILMENT.read(tmp_path / "a.csv", "train", label_map=merged)

    assert (plain.labels, mapped.labels) == (LABELS, ("entailment", "other"))
    np.testing.assert_allclose(plain.teacher, [[0.7, 0.2, 0.1]], atol=1e-6)
    np.testing.assert_allclose(mapped.teacher, [[0.7, 0.3]], atol=1e-6)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (row("c", "d", None, [2.5, -1.0, 0.3]), "row 2: the teacher's probabilities"),
        (row("c", "d", None, [0.5, None, 0.5]), "row 2: the teacher's probabilities"),
        (row("c", "d", None, ["high", 0, 0]), "row 2: teacher_p_entailment is 'high'"),
        (row("c", "d", "yes", [1, 0, 0]), "row 2: the teacher has no probability of 'yes'"),
    ],
)
def test_faulty_columns_are_refused_by_row(second, message):
    with pytest.raises(rtezoo.DataError, match=message):
        ENTAILMENT.read([row("a", "b", None, [1, 0, 0]), second], "train")


def test_a_label_that_is_mapped_away_takes_its_rows_with_it():
    rows = [row(str(n), "b", label, [0.6, 0.2, 0.2]) for n, label in enumerate([*LABELS, "-"])]

    examples = ENTAILMENT.read(rows, "train", label_map={"neutral": "-"})

    assert [first for first, _ in examples.pairs()] == ["0", "2", "3"]
    np.testing.assert_allclose(examples.teacher, [[0.75, 0.25]] * 3, atol=1e-6)


def test_feature_lr_leaves_out_a_label_that_only_the_teacher_has():
    rows = [row(*each, [0.4, 0.3, 0.3]) for each in sample("train", 90) if each[2] != "neutral"]

    run = rtezoo.train("feature_lr", train=rows, verbose=False)

    assert run.labels == ("entailment", "contradiction")


def test_a_pair_has_its_label_from_one_row_and_its_score_from_another():
    rows = [{"question": "q", "answer": a, "label": int(a == "a")} for a in "ab"]
    rows += [{"question": "q", "answer": a, "teacher_score": n} for n, a in enumerate("ab")]
    examples, options = RANKING.read(rows, "train"), RankerTraining(negatives=0)

    ((batch,),) = trainer(tiny("gru_ranker"), examples, options).batches.epoch(0)

    assert (batch.targets.numpy().tolist(), batch.teacher.numpy().tolist()) == ([1, 0], [[0], [1]])


def test_a_ranker_is_not_scored_on_a_teachers_scores(ranker):
    rows = [{"question": "q", "answer": a, "teacher_score": n} for n, a in enumerate("ab")]

    with pytest.raises(rtezoo.DataError, match="no label to be scored on"):
        ranker.evaluate(rows)
