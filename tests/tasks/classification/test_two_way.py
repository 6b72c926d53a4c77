import csv
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

import rtezoo
from rtezoo.config import ClassifierTraining
from rtezoo.data.examples import read_examples
from rtezoo.errors import ConfigError
from rtezoo.tasks.classification.calibration import fit_temperature
from rtezoo.tasks.classification.metrics import ClassificationEvaluation
from rtezoo.tasks.classification.objective import CrossEntropy
from rtezoo.tasks.classification.task import label_weights
from rtezoo.training import voting
from tests.support import SMALL, sample

NLI = ("entailment", "neutral", "contradiction")
QUICK = {"epochs": 1, "min_steps": 1, "verbose": False}
SHARES = np.array([[0.6, 0.3, 0.1], [0.4, 0.35, 0.25], [0.1, 0.2, 0.7], [0.45, 0.3, 0.25]], "f")
OUTPUTS = {"probabilities": SHARES, "label_id": SHARES.argmax(axis=1)}


def examples(*labels, model=NLI):
    rows = [(f"p{n}", "h", label) for n, label in enumerate(labels)]
    return read_examples(rows).with_labels(model)


def two_way(rows, rest="not_entailment"):
    return [(*row[:2], row[2] if row[2] == "entailment" else rest) for row in rows]


def save(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("premise", "hypothesis", "label"), *rows])
    return path


def test_entailment_is_scored_against_the_rest_at_one_half():
    gold = examples("entailment", "not_entailment", "not_entailment", "entailment")
    evaluation = ClassificationEvaluation(gold, None, "entailment", 1.0)

    scores = evaluation.scores(OUTPUTS)

    assert (scores["two_way"], scores["accuracy"]) == (True, 0.75)
    assert [*scores["classes"]] == ["entailment", "not_entailment"]
    assert scores["confusion"] == [[1, 1], [0, 2]]
    assert 0.4 < scores["operating_point"]["threshold"] < 0.45
    assert evaluation.per_example_scores(OUTPUTS).tolist() == [1, 1, 1, 0]
    assert evaluation.mistakes(OUTPUTS)[0][1:] == (
        "not_entailment",
        "entailment",
        pytest.approx(0.55),
    )
    with pytest.raises(ConfigError, match="Two-way pairs have no label 'neutral'"):
        ClassificationEvaluation(gold, None, "neutral", 0.9)


def test_among_three_way_pairs_only_the_two_way_ones_are_scored_so():
    gold = examples("entailment", "neutral", "contradiction", "not_entailment")

    scores = ClassificationEvaluation(gold, None, "contradiction", 1.0).scores(OUTPUTS)

    assert (scores["accuracy"], scores["two_way_examples"]) == (0.75, 1)
    assert "two_way" not in scores
    assert scores["operating_point"]["recall"] == 1


def test_two_spellings_in_one_model_are_scored_as_one_class():
    model = ("contradictory", "entailment", "contradiction")
    gold = examples(*["contradiction"] * 3, "entailment", model=model)

    scores = ClassificationEvaluation(gold, None).scores(OUTPUTS)

    assert ([*scores["classes"]], scores["accuracy"]) == (["contradiction", "entailment"], 0.75)


def test_the_temperature_is_fitted_to_the_sum_of_the_rest():
    shares, accepted = np.array([[0.2, 0.4, 0.4]] * 100), np.zeros((100, 3), bool)
    accepted[:20, 0] = accepted[20:, 1:] = True

    assert fit_temperature(shares, accepted) == pytest.approx(1, abs=0.01)


def test_a_two_way_pair_loses_the_log_of_neutral_plus_contradiction():
    gold = examples(*NLI, "not_entailment")
    model = SimpleNamespace(member_logits=lambda *_, **__: tf.math.log(SHARES)[None])
    batch = SimpleNamespace(pairs=None, targets=tf.constant(gold.targets))

    losses = CrossEntropy(gold, ClassifierTraining(label_smoothing=0))(model, batch)

    np.testing.assert_allclose(losses, -np.log([0.6, 0.35, 0.7, 0.55]), rtol=1e-5)


def test_balanced_weights_set_entailment_against_the_rest():
    gold = examples("entailment", *["not_entailment"] * 3)

    weights = label_weights(gold, SimpleNamespace(class_weights="balanced"))

    np.testing.assert_allclose(weights[gold.targets], [2, *[2 / 3] * 3])


def test_a_vote_is_weighted_by_entailment_alone():
    gold = examples(*["entailment", "not_entailment"] * 5)

    def member(*shares):
        return SimpleNamespace(labels=NLI, predict_proba=lambda _: np.array(shares * 5))

    right = member([0.9, 0.0, 0.1], [0.1, 0.0, 0.9])
    unsure = member([0.5, 0.5, 0.0], [0.5, 0.5, 0.0])

    assert voting.fit([right, unsure], gold)[0].tolist() == [1, 0]


@pytest.mark.parametrize("rest", ["not_entailment", "neutral"])
def test_the_packaged_model_gets_its_two_way_score(rest):
    run, rows = rtezoo.load("fast_align_en"), sample("test")
    is_entailed = run.predict_proba(row[:2] for row in rows)[:, 0] > 0.5

    scores = run.evaluate(two_way(rows, rest))

    assert scores["two_way"]
    assert scores["accuracy"] == np.mean(is_entailed == [row[2] == NLI[0] for row in rows]) > 0.85


@pytest.mark.slow
def test_two_way_pairs_make_two_labels_but_leave_a_three_way_start_its_three(trained):
    rows = two_way(sample("train", 60), "neutral")

    new = rtezoo.train("inner_attention", train=rows, **QUICK, **SMALL)
    tuned = rtezoo.train(init=trained, train=rows, **QUICK)

    assert (new.labels, tuned.labels) == (NLI[:2], NLI)
    assert tuned.metrics["dev"]["two_way"]
    assert new.evaluate(sample("dev"))["two_way"]


def test_feature_lr_learns_three_labels_from_mixed_files(tmp_path):
    rows = sample("train")
    files = save(tmp_path / "a.csv", rows[:200]), save(tmp_path / "b.csv", two_way(rows[200:]))

    run = rtezoo.train("feature_lr", train=files, dev=sample("dev"), c=1, verbose=False)

    assert run.labels == NLI
    assert run.metrics["dev"]["accuracy"] > 0.6


def test_a_three_way_teacher_labels_two_way_pairs_for_a_three_way_student(trained, tmp_path):
    rows = two_way(sample("train", 30), "neutral")

    path = rtezoo.label(trained, rows, out=tmp_path / "a.csv", verbose=False)

    read = read_examples(path, soft_labels=True)
    assert (read.labels, read.two_way, {*read.targets.tolist()}) == (NLI, True, {0, 3})
    assert rtezoo.train("feature_lr", train=path, c=1, verbose=False).labels == NLI
