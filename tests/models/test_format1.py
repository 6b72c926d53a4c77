"""Runs that rtezoo 0.1.0 saved open, and answer as they did; see the fixtures' README."""

import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import rtezoo
import rtezoo.models  # Registers the class of a `.keras` file.
from tests.support import columns

FIXTURES = Path(__file__).parents[1] / "fixtures/format1"
RECORDED = json.loads((FIXTURES / "answers.json").read_text())
PAIRS, TEXTS, ANSWERS = [*map(tuple, RECORDED["pairs"])], RECORDED["texts"], RECORDED["runs"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("format1")
    shutil.unpack_archive(FIXTURES / "runs.tar.xz", path, filter="data")
    return path


def load(folder, name):
    return rtezoo.load(name if name == "fast_align_en" else folder / name)


def assert_same(found, expected):
    for row, expected_row in zip(found, expected, strict=True):
        np.testing.assert_allclose(row, expected_row, rtol=0, atol=1e-5)


def assert_answers(model, name):
    outputs, expected = model(columns(PAIRS, model.fields)), ANSWERS[name]
    if model.labels:
        assert_same(tf.nn.softmax(outputs), expected["predict_proba"])
    else:
        assert_same(outputs, expected["predict"])


@pytest.mark.parametrize("name", ANSWERS)
def test_an_old_runs_model_answers_the_same(folder, name):
    assert_answers(load(folder, name).model, name)


@pytest.mark.slow
@pytest.mark.parametrize("name", ANSWERS)
def test_every_method_of_an_old_run_answers_the_same(folder, name):
    run = load(folder, name)

    for method, expected in ANSWERS[name].items():
        found = getattr(run, method)(TEXTS if method == "embed" else PAIRS)
        if isinstance(expected[0], str):
            assert found == expected
        else:
            assert_same(found, expected)


@pytest.mark.parametrize("name", ["iarnn_word", "vote.soft"])
def test_an_old_keras_file_answers_the_same(folder, name):
    assert_answers(keras.saving.load_model(folder / f"{name}.keras"), name)


def test_an_old_runs_saved_model_answers_the_same(folder):
    saved = tf.saved_model.load(folder / "feature_lr/saved_model/1")
    texts = {field: tf.constant(column) for field, column in columns(PAIRS).items()}

    found = saved.signatures["serving_default"](**texts)["probabilities"]

    assert_same(found, ANSWERS["feature_lr"]["predict_proba"])
