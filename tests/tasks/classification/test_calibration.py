import numpy as np
import pytest
from scipy.special import softmax

import rtezoo
from rtezoo.tasks.base import SAMPLE
from rtezoo.tasks.classification.calibration import (
    calibration_error,
    fit_temperature,
    threshold_for,
)
from tests.support import PAIRS, columns, sample


def test_the_temperature_undoes_a_known_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(0, 1.5, (20_000, 3))
    targets = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)

    fitted = fit_temperature(softmax(2.5 * logits, axis=1), np.eye(3)[targets])

    assert fitted == pytest.approx(2.5, rel=0.03)


def test_a_tiny_perfect_dev_set_does_not_make_a_model_certain():
    assert 0.4 < fit_temperature(np.array([[0.7, 0.3]] * 4), np.array([[1, 0]] * 4)) < 1


def test_the_error_weighs_each_bins_gap_by_its_size():
    confidence, right = np.array([0.5, 0.5, 0.5, 1.0]), np.array([True, True, True, False])

    assert calibration_error(confidence, right) == pytest.approx(0.75 * 0.5 + 0.25 * 1)


def test_the_threshold_has_the_most_recall_at_the_wanted_precision():
    p, is_label = np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.4]), np.array([0, 1, 1, 1, 0, 0], bool)

    assert threshold_for(0.6, p, is_label) == {"threshold": 0.55, "precision": 0.75, "recall": 1}
    assert threshold_for(0.8, p, is_label)["threshold"] is None


def test_a_saved_run_is_calibrated_on_its_dev_set(trained):
    run, dev = rtezoo.load(trained.path), sample("dev")
    probabilities = run.predict_proba(row[:2] for row in dev)
    targets = np.array([run.labels.index(row[2]) for row in dev])

    assert run.model.spec.temperature == trained.model.spec.temperature != 1
    logits = run.model.network(run.model.preprocess(*zip(*(row[:2] for row in dev), strict=True)))
    assert fit_temperature(softmax(logits, axis=1), np.eye(3)[targets]) == pytest.approx(
        run.model.spec.temperature, rel=1e-3
    )
    np.testing.assert_allclose(
        probabilities, softmax(logits / run.model.spec.temperature, 1), atol=1e-6
    )
    np.testing.assert_allclose(
        run.predict_proba(PAIRS), softmax(run.model(columns(PAIRS)), 1), atol=1e-6
    )


def test_evaluate_reports_a_threshold_that_holds(command, lexical):
    rows, given = (
        sample("test"),
        ("evaluate", f"--model={lexical.path}", f"--data={SAMPLE}/test.csv"),
    )

    found = lexical.evaluate(rows, label="Entailment", precision=0.7)["operating_point"]

    chosen = lexical.predict_proba(row[:2] for row in rows)[:, 0] >= found["threshold"]
    assert (
        np.mean(np.array([row[2] for row in rows])[chosen] == "entailment")
        == found["precision"]
        >= 0.7
    )
    assert f"recall {found['recall']:.2%}" in command(
        *given, "--label=entailment", "--precision=.7"
    )
    assert "Did you mean 'neutral'" in command(
        *given, "--label=neutal", "--precision=.7", fails=True
    )
    assert "as in 0.95" in command(*given, "--label=neutral", "--precision=95", fails=True)
