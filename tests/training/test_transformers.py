"""What a training starts from, and how a transformer is fine-tuned."""

import logging

import numpy as np
import pytest

import rtezoo
from rtezoo.models.base import NeuralModel
from rtezoo.training import initialization
from rtezoo.training.forecast import Forecast
from rtezoo.training.starts import Request
from tests.hub.make_checkpoints import FOLDER
from tests.support import PAIRS, keyed_vectors, sample, tiny

ROWS = sample("train", 48)
GERMAN = [(f"Der {n}. Hund läuft über die Wiese", "Ein Tier schläft", n % 2) for n in range(8)]
FAQ = [{"question": question, "answer": answer} for question, answer in sample("faq", 16)]
QUICK = {"verbose": False, "precision": "float32"}


@pytest.fixture(autouse=True)
def one_chain(monkeypatch):
    monkeypatch.setattr(NeuralModel, "parallel_batches", 1)  # Half as much to trace.


def settled(rows, model=None, init=None, vectors=None):
    request = Request(model, init, vectors, None, {})
    start, _ = request.settle(lambda start: start.task.read(rows, "train"))
    return start.entry.name, start.run and start.run.path.name


@pytest.mark.usefixtures("small_default")
@pytest.mark.parametrize(
    ("rows", "given", "model", "start"),
    [
        (ROWS, {}, "cross_encoder", "cross_encoder_en"),
        (FAQ, {"model": "cross_encoder_ranker"}, "cross_encoder_ranker", "cross_encoder_en"),
        (ROWS, {"model": "cross_encoder", "init": "none"}, "cross_encoder", None),
        (ROWS, {"model": "fast_align"}, "fast_align", None),
        (ROWS, {"vectors": keyed_vectors()}, "fast_align", None),
        (GERMAN, {}, "fast_align", None),
        (FAQ, {"init": FOLDER / "embedder"}, "bi_encoder", "embedder"),
        (ROWS, {"init": FOLDER / "embedder"}, "cross_encoder", "embedder"),
    ],
)
def test_what_a_training_starts_from(rows, given, model, start):
    assert settled(rows, **given) == (model, start)


@pytest.mark.usefixtures("small_default")
def test_text_that_it_cannot_read_gets_the_name_of_a_multilingual_start(caplog):
    with caplog.at_level(logging.INFO, "rtezoo"):
        settled(ROWS)
        assert "multilingual" not in caplog.text
        settled(GERMAN)

    assert "init='hf://sentence-transformers/paraphrase-multilingual" in caplog.text


def test_a_classifiers_option_makes_a_classifier_of_an_encoder():
    request = Request(None, FOLDER / "embedder", None, None, {"class_weights": "balanced"})

    assert request.likely.entry.name == "cross_encoder"


def test_a_training_that_does_harm_ends_with_its_start():
    start = rtezoo.load(FOLDER / "deberta")
    pairs = [row[:2] for row in ROWS]
    dev = [(*pair, label) for pair, label in zip(pairs, start.predict(pairs), strict=True)]

    run = rtezoo.train(init=start, train=ROWS, dev=dev, learning_rate=0.1, epochs=1, **QUICK)

    assert run.metrics["history"][0]["dev"] < 1 == run.metrics["dev"]["accuracy"]
    assert run.labels == ("entailment", "neutral", "contradiction")
    assert run.record["pretrained"] == {"name": "deberta"}


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["float32", "mixed_bfloat16"])
def test_other_labels_get_a_new_head_and_the_run_reloads(precision, tmp_path, capsys):
    rows = [(a, b, "ball" if n % 2 else "snow") for n, (a, b, _) in enumerate(ROWS)]
    rows = [(label, b[:9], label) for _, b, label in rows]
    options = {"learning_rate": 0.02, "epochs": 6, "precision": precision, "frozen_layers": 0}

    run = rtezoo.train(init=FOLDER / "deberta", train=rows, dev=rows, out=tmp_path, **options)

    assert run.labels == ("ball", "snow") and run.metrics["dev"]["accuracy"] > 0.9
    assert "Training will take" in capsys.readouterr().err
    np.testing.assert_array_equal(*(r.predict_proba(PAIRS) for r in (run, rtezoo.load(tmp_path))))


@pytest.mark.parametrize(("hypothesis", "blank"), [("It moves.", "unsure"), (" ", "read")])
def test_blank_text_is_read_once_the_training_pairs_have_some(hypothesis, blank):
    start = Request(None, rtezoo.Run(tiny("cross_encoder", blank="unsure")), None, None, {}).likely
    examples = start.task.read([("A dog runs.", hypothesis, "neutral"), *ROWS], "train")

    model, _ = initialization.begin(start.entry, start.options, examples, None, start.run)

    assert model.options.blank == blank


def test_options_that_change_the_weights_shapes_are_refused():
    with pytest.raises(rtezoo.ConfigError, match=r"has layers=2.*init='none'"):
        rtezoo.train(init=FOLDER / "bert", train=ROWS, layers=1, **QUICK)


def test_a_pair_past_its_length_is_refused_by_row():
    with pytest.raises(rtezoo.DataError, match=r"(?i)row 2.*longer than the 127 tokens"):
        rows = [ROWS[0], ("dog " * 200, "runs", "neutral"), *ROWS]
        rtezoo.train(init=FOLDER / "bert", train=rows, dev=ROWS, **QUICK)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bi_encoder", "cross_encoder_ranker"])
def test_a_ranker_learns_from_nothing(name):
    marked = [(q, f"{'yes' if n else 'no'} {a}", n) for q, a in sample("faq", 16) for n in (0, 1)]
    rows = FAQ if name == "bi_encoder" else marked
    options = {"layers": 1, "learning_rate": 0.003, "negatives": 0, "epochs": 30, "patience": 30}

    run = rtezoo.train(name, init="none", train=rows, dev=rows, **options, **QUICK)

    first, *_, last = run.metrics["history"]
    assert last["loss"] < first["loss"] / 4 and run.metrics["dev"]["map"] > 0.9


def test_a_long_wait_names_the_faster_model():
    forecast = Forecast("fast_align", 0.1)

    assert forecast.message(600) == "Training will take about 10 minutes."
    assert "about 3 hours. `model='fast_align'`" in forecast.message(3 * 3600)
