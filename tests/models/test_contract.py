"""What every model in the registry promises. A new model inherits these tests."""

import functools

import keras
import numpy as np
import pytest
import tensorflow as tf

import rtezoo
from tests import support
from tests.support import PAIRS, columns

SHORT_PAIRS = [("A dog runs", "An animal"), ("Zorblax", "Zorblax sleeps in a"), ("A dog runs", "")]
NAMES = rtezoo.list_models()
every_model = pytest.mark.parametrize("name", NAMES)


@functools.cache
def model_of(name):
    return support.tiny(name, vocabulary=support.WORDS)


def call(model, pairs, **arguments):
    return model(columns(pairs, model.fields), **arguments)


def shape(model, rows):
    return (rows,) if model.task == "ranking" else (rows, 3)


@every_model
def test_it_builds_with_no_other_argument(name):
    model = rtezoo.build(name)

    assert isinstance(model, keras.Model)
    assert model.task == rtezoo.registry.find(name).task
    assert call(model, SHORT_PAIRS[:2]).shape == shape(model, 2)
    assert model.labels in [("entailment", "neutral", "contradiction"), ()]


@every_model
@pytest.mark.parametrize(
    "pairs", [SHORT_PAIRS, pytest.param(PAIRS, marks=pytest.mark.slow)], ids=["short", "varied"]
)
def test_a_pair_scores_the_same_alone_in_any_batch_and_in_any_order(name, pairs):
    model = model_of(name)

    together = call(model, pairs).numpy()
    alone = [call(model, [pair])[0] for pair in pairs]
    backwards = call(model, pairs[::-1]).numpy()[::-1]

    assert np.ptp(together, axis=0).min() > 1e-3
    np.testing.assert_allclose(together, alone, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(together, backwards, rtol=1e-4, atol=1e-5)


def gradients(model, pairs):
    with tf.GradientTape() as tape:
        logits = call(model, pairs, training=True)
        loss = tf.reduce_sum(tf.sin(logits))
    found = tape.gradient(loss, model.trainable_weights)
    return logits.numpy(), [tf.convert_to_tensor(gradient).numpy() for gradient in found]


@every_model
def test_empty_text_gives_finite_outputs_and_gradients(name):
    logits, found = gradients(model_of(name), [("", ""), (" \n", "a"), ("a", "\u00a0")])

    assert all(np.isfinite(values).all() for values in (logits, *found))


@every_model
def test_an_empty_batch_gives_no_rows_and_zero_gradients(name):
    logits, found = gradients(model_of(name), [])

    assert logits.shape == shape(model_of(name), 0)
    assert not any(gradient.any() for gradient in found)


@every_model
def test_every_trainable_weight_gets_a_gradient(name):
    model = model_of(name)

    _, found = gradients(model, SHORT_PAIRS)

    assert [
        w.path for w, g in zip(model.trainable_weights, found, strict=True) if not g.any()
    ] == []


@every_model
def test_keras_saves_and_loads_it(name, tmp_path):
    model_of(name).save(tmp_path / "model.keras")

    loaded = keras.saving.load_model(tmp_path / "model.keras")

    np.testing.assert_array_equal(
        call(loaded, SHORT_PAIRS[:1]), call(model_of(name), SHORT_PAIRS[:1])
    )


@pytest.mark.slow
@every_model
def test_keras_fits_it_to_32_examples_then_saves_and_loads_it(name, tmp_path):
    rows = support.sample("train", 32)
    keras.utils.set_random_seed(0)
    options = support.small_options(name)
    model = rtezoo.build(name, **{k: 1024 if k == "buckets" else 2 * v for k, v in options.items()})
    if model.task == "ranking":
        targets, loss = [1.0 if row[2] == "entailment" else -1.0 for row in rows], "mse"
    else:
        targets = [model.labels.index(row[2]) for row in rows]
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    data = tf.data.Dataset.from_tensor_slices((columns(rows, model.fields), targets)).batch(32)

    rate, steps = (0.02, 100) if name in support.without_transformers() else (0.003, 300)
    model.compile(keras.optimizers.Adam(rate), loss)
    model.optimizer.build(model.trainable_weights)  # Or `fit` traces its step twice.
    model.fit(data.repeat(steps), verbose=0, shuffle=False)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")

    outputs = call(model, rows).numpy()
    assert (outputs.argmax(axis=1) if model.labels else np.sign(outputs)).tolist() == targets
    np.testing.assert_array_equal(call(loaded, rows), outputs)


@pytest.mark.slow
def test_moved_runs_and_their_exports_equal_the_models_in_a_fresh_process(tmp_path):
    """One test for the whole registry, since each new process spends seconds on its imports."""
    for name in NAMES:
        support.saved(model_of(name), tmp_path / "before" / name)
    (tmp_path / "before").rename(tmp_path / "after")

    for script in (support.LOAD_RUNS, support.LOAD_EXPORTS):
        results = support.in_fresh_process(script, *(tmp_path / "after" / name for name in NAMES))
        for name, result in zip(NAMES, results, strict=True):
            outputs = call(model_of(name), PAIRS)
            expected = tf.nn.softmax(outputs) if model_of(name).labels else outputs
            np.testing.assert_allclose(result, expected, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("name", ["fast_align", "match_lstm", "iarnn_gate", "infersent_gru"])
def test_predicting_uses_no_product_that_is_compiled_for_each_shape(name):
    model = model_of(name)
    graph = tf.function(lambda texts: model(dict.fromkeys(model.fields, texts)), autograph=False)
    definition = graph.get_concrete_function(tf.TensorSpec([None], tf.string)).graph.as_graph_def()

    for nodes in (
        definition.node,
        *(function.node_def for function in definition.library.function),
    ):
        products = {node.name for node in nodes if node.op == "MatMul"}
        biased = {node.input[0].partition(":")[0] for node in nodes if node.op == "BiasAdd"}
        assert not products & biased
        assert "BatchMatMulV2" not in {node.op for node in nodes}
