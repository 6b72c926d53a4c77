"""Strategies and mixed precision. tests/conftest.py makes two logical devices."""

import numpy as np
import pytest
import tensorflow as tf

import rtezoo
from rtezoo import tasks
from rtezoo.ops.paths import use_path
from rtezoo.training import strategies
from rtezoo.training.loop.trainer import Trainer
from tests.support import PAIRS, WORDS, columns, keyed_vectors, sample, tiny

MIRRORED = strategies.choose("mirrored")
FAMILIES = {
    "inner_attention": {},
    "attention_lstm": {"attention": "word_by_word"},
    "match_lstm": {"other_words": "context", "vectors": keyed_vectors(), "tune_vectors": True},
    "infersent_hconvnet": {},
    "fast_align": {"towers": 2, "composer": "convolution"},
    "fast_align_ranker": {},
    "oarnn": {},
    "iarnn_context": {"occam": True},
}


def trainer_for(name, strategy="auto", model=None, **options):
    """Nine units in steps of four: the last step leaves one of two replicas empty."""
    model = model or tiny(name, **FAMILIES.get(name, {}))
    rows = sample("train" if model.labels else "faq", 9)
    examples = tasks.find(model.task).read(rows, "train")
    sgd = {"optimizer": "sgd", "learning_rate": 1, "clip_norm": 0.01, "batch_size": 4}
    fitting = model.Fitting(**sgd | options)
    return Trainer(model, examples, fitting, strategies.choose(strategy))


def change(trainer):
    def flat():
        return np.concatenate([variable.numpy().ravel() for variable in trainer.variables])

    before = flat()
    return trainer.run_epoch(), flat() - before


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_two_replicas_and_16_bits_move_the_weights_as_one_device_does(name):
    precision = "mixed_bfloat16" if len(name) % 2 else "mixed_float16"
    loss, expected = change(trainer_for(name))

    mirrored_loss, mirrored = change(trainer_for(name, MIRRORED))
    mixed_trainer = trainer_for(name, precision=precision)
    mixed_trainer.scale.value = 64.0
    mixed_loss, mixed = change(mixed_trainer)

    assert np.linalg.norm(expected) <= 3 * 0.01  # Clipping is active.
    assert mirrored_loss == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose(mirrored, expected, atol=1e-6)
    assert mixed_loss == pytest.approx(loss, rel=0.05) and mixed_loss != loss
    assert np.corrcoef(mixed, expected)[0, 1] > 0.95


def test_a_float16_overflow_costs_only_its_step_and_lowers_the_scale():
    trainer = trainer_for("infersent_gru", "one_device", precision="mixed_float16")
    trainer.scale.value = 2.0**40

    loss, moved = change(trainer)

    assert np.isfinite(loss) and not moved.any()
    assert trainer.scale.value == 2.0**37


def test_each_replica_draws_its_own_dropout():
    stepper = trainer_for("", MIRRORED, tiny("infersent_gru", dropout=0.5)).step
    stepper.part_seeds()

    masks = MIRRORED.run(lambda: stepper.model.dropout(tf.ones([64]), training=True))

    assert not np.array_equal(*MIRRORED.experimental_local_results(masks))


def test_the_gpu_path_pads_a_long_sentence_apart(monkeypatch):
    model, shapes = tiny("infersent_lstm", vocabulary=WORDS), []
    rnn, inputs = model.encoder.reader.rnn, columns([*PAIRS, ("dog " * 200, "a")])
    expected, call = model(inputs), rnn.call
    monkeypatch.setattr(rnn, "call", lambda x, **k: shapes.append(x.shape[:2]) or call(x, **k))

    with use_path("keras"):
        np.testing.assert_allclose(model(inputs), expected, atol=1e-5)

    assert shapes == [(11, 30), (2, 200)]


@pytest.mark.parametrize(
    ("name", "config", "message"),
    [
        ("mirror", "", "Did you mean 'mirrored'"),
        ("multi_worker", "", "needs TF_CONFIG"),
        ("auto", "{worker: 1}", "Expected JSON"),
        (
            "auto",
            '{"cluster": {"worker": ["a", "b"]}, "task": {"type": "ps", "index": 0}}',
            "the ps",
        ),
    ],
)
def test_a_strategy_that_cannot_be_had_is_refused(monkeypatch, name, config, message):
    monkeypatch.setenv("TF_CONFIG", config)

    with pytest.raises(rtezoo.ConfigError, match=message):
        rtezoo.train(strategy=name)
