"""The packaged models, and what training takes from them."""

import json

import numpy as np
import pytest

import rtezoo
from rtezoo import pretrained
from rtezoo.export import model_files
from rtezoo.runtime import folder
from tests.support import PAIRS, SHARED, WORDS, keyed_vectors, sample, saved, tiny

QUICK = {"units": 4, "epochs": 1, "verbose": False}


@pytest.fixture(scope="module")
def packaged():
    return rtezoo.load("fast_align_en")


def megabytes(name):
    return sum(file.stat().st_size for file in (pretrained.FOLDER / name).iterdir()) / 1e6


def test_it_is_small_and_labels_the_sample_without_training(packaged):
    assert megabytes(pretrained.WORDS) <= 20 and megabytes(pretrained.TRANSFORMER) <= 50
    assert packaged.model.options.vector_size == pretrained.VECTOR_SIZE
    assert packaged.evaluate(sample("test"))["accuracy"] > 0.85


@pytest.mark.slow
@pytest.mark.skipif(not SHARED.exists(), reason="needs SNLI")
def test_it_scores_what_its_folder_says(packaged):
    accuracy = packaged.evaluate(SHARED / "nli/snli/dev.jsonl.gz")["accuracy"]

    assert accuracy == pytest.approx(packaged.metrics["dev"]["accuracy"], abs=5e-4)


def test_predict_needs_no_model(command):
    shown = command("predict", "--premise=A dog runs.", "--hypothesis=A dog is asleep.", "--json")

    assert json.loads(shown)["label"] == "contradiction"


@pytest.mark.slow
def test_the_default_model_tells_roles_apart_and_is_unsure_of_blank_text():
    run = rtezoo.load()
    swapped = [
        ("She prefers tea instead of coffee.", "She prefers coffee instead of tea."),
        ("The pilot thanked the nurse.", "The nurse thanked the pilot."),
        (
            "The ferry goes from the island to the city.",
            "The ferry goes from the city to the island.",
        ),
    ]
    unread = [("", "A dog runs."), ("A dog runs.", " \n"), ("\u00a0", "")]

    assert run.evaluate(sample("test"))["accuracy"] > 0.9
    assert "entailment" not in run.predict(swapped)
    assert run.predict([("A dog runs.", "Taxes rose last year.")]) == ["neutral"]
    assert run.predict_proba(unread).max() < 0.35


@pytest.mark.usefixtures("without_exports")
def test_a_users_run_of_the_same_name_wins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tiny("infersent_gru"), "fast_align_en")

    assert rtezoo.load("fast_align_en").model.name == "infersent_gru"


@pytest.mark.parametrize("name", ["fast_align", "cross_encoder"])
def test_compact_weights_give_nearly_the_same_answers(name, tmp_path):
    given = {"vectors": keyed_vectors()} if name == "fast_align" else {}
    model = tiny(name, vocabulary=[*WORDS, "cooks"], **given)

    folder.write_manifest(tmp_path, model_files.write(tmp_path, model, is_compact=True), {})
    folder.write_json(tmp_path / folder.METRICS, {})

    before, after = (run.predict_proba(PAIRS) for run in (rtezoo.Run(model), rtezoo.load(tmp_path)))
    assert 0 < np.abs(before - after).max() < 0.02


@pytest.mark.slow
def test_it_is_fine_tuned_to_other_labels():
    rows = [(*pair, "yes" if label == "entailment" else "no") for *pair, label in sample("train")]

    run = rtezoo.train(
        init="fast_align_en", train=rows[:200], dev=rows[-150:], epochs=1, verbose=False
    )

    assert run.labels == ("no", "yes") and run.metrics["dev"]["accuracy"] > 0.85


def test_training_takes_its_vectors_and_learns_the_words_that_they_lack(packaged):
    rows = [(f"{premise} zorblax", *rest) for premise, *rest in sample("train", 40)]

    model = rtezoo.train("infersent_gru", train=rows, **QUICK).model

    theirs, ours = packaged.model.word_vectors(), model.word_vectors()
    row = [vectors.matrix[vectors.words.index("zebra")] for vectors in (theirs, ours)]
    np.testing.assert_array_equal(*row)
    assert "zorblax" in model.spec.vocabulary[model.spec.pretrained :]
    assert model.embedding.random.trainable


@pytest.mark.slow
@pytest.mark.parametrize(
    "given",
    [
        {"vectors": "none"},
        {"vector_size": 8},
        {"train": [(f"Собака {n}й бежит", "Кошка спит", n % 2) for n in range(8)]},
    ],
    ids=["asked", "another size", "another language"],
)
def test_training_learns_its_own_vectors(given):
    arguments = {"train": sample("train", 20), **given, **QUICK}

    assert rtezoo.train("infersent_gru", **arguments).model.spec.pretrained == 0
