"""Every neural model against NumPy, and the packed path against Keras's and against autodiff."""

import numpy as np
import pytest
import tensorflow as tf

import rtezoo
from rtezoo.ops.paths import use_path
from tests.models import equations
from tests.support import PAIRS, WORDS, columns, keyed_vectors, tiny, without_transformers

NEURAL = [name for name in without_transformers("entailment") if name != "feature_lr"]
PAPERS = [name for name in NEURAL if name != "fast_align"]
PAPER = {"config": "paper", "vectors": keyed_vectors()}
INFERSENT = [name for name in PAPERS if name.startswith("infersent")]  # They share a paper recipe.
ATTENTION = [
    ("attention_lstm", {"encoding": encoding, "attention": attention})
    for encoding in ("concatenated", "conditional")
    for attention in ("none", "last", "word_by_word")
]
VARIANTS = [
    ("inner_attention", {"invert_premise": True}),
    ("inner_attention", {"double": "premise"}),
    ("inner_attention", {"double": "hypothesis"}),
    ("inner_attention", {"differentiate": True}),
    ("siamese_bilstm", {"differentiate": True, "invert_premise": True, "double": "premise"}),
    ("fast_align", {"towers": 2, "composer": "convolution"}),
    ("match_lstm", {"shared_encoder": False}),
    ("attention_lstm", {"other_words": "context", "vectors": keyed_vectors()}),
    *ATTENTION,
]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in NEURAL),
        *((name, PAPER) for name in PAPERS if name not in INFERSENT[1:]),
        *(pytest.param(name, PAPER, marks=pytest.mark.slow) for name in INFERSENT[1:]),
        ("inner_attention", {"vocabulary": [*WORDS[2:], "cooks"], "vectors": keyed_vectors()}),
        *VARIANTS,
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(value),
)
def test_a_model_computes_its_equations(name, options):
    model = tiny(name, **options)

    expected = [equations.logits(model, *pair) for pair in PAIRS]

    assert np.ptp(expected, axis=0).min() > 1e-3
    np.testing.assert_allclose(model(columns(PAIRS)), expected, rtol=1e-4, atol=1e-4)


def logits_and_gradients(model, training):
    with tf.GradientTape() as tape:
        logits = model(columns(PAIRS[:3] + PAIRS[4:]), training=training)
        loss = tf.reduce_sum(tf.sin(logits))
    return [logits, *map(tf.convert_to_tensor, tape.gradient(loss, model.trainable_weights))]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("inner_attention", {}),
        ("infersent_bigru_last", {}),
        ("fast_align", {}),
        *(("match_lstm", {"products": on}) for on in (False, True)),
        *ATTENTION[2:],
    ],
    ids=str,
)
@pytest.mark.parametrize("is_traced", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_packed_path_equals_keras_in_values_and_gradients(name, options, is_traced):
    """Outside training no cell's own derivative is used, so the reference is pure autodiff."""
    model = tiny(name, **options)

    traced = tf.function(logits_and_gradients, autograph=False)
    packed = (traced if is_traced else logits_and_gradients)(model, training=True)
    with use_path("keras"):
        reference = logits_and_gradients(model, training=False)

    for got, expected in zip(packed, reference, strict=True):
        assert np.abs(expected).max() > 1e-5
        np.testing.assert_allclose(got, expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("training", [False, True])
def test_pairs_of_any_lengths_are_aligned_as_if_alone(training):
    model, words = tiny("fast_align", towers=1), WORDS
    lengths = [(3, 2), (24, 25), (200, 1), (1, 70), (65, 64), (5, 9), (25, 24), (12, 13), (33, 20)]
    pairs = [(" ".join((words * 20)[:m]), " ".join((words * 20)[3 : 3 + n])) for m, n in lengths]

    expected = [equations.logits(model, *pair) for pair in pairs]

    found = model(columns(pairs), training=training)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_fast_align_shows_its_alignment():
    model = tiny("fast_align", towers=2)
    ids = (model.preprocessor.ids([text]).values.numpy().tolist() for text in PAIRS[1])

    grid = rtezoo.Run(model).explain(*PAIRS[1]).grid

    assert (grid.rows, grid.columns[:2]) == (["zorblax", "sleeps"], ["two", "cooks"])
    expected = equations.towers(model, model.classifier, *ids)[1]
    np.testing.assert_allclose(grid.values, expected, atol=1e-5)


def test_the_keras_path_is_one_that_cudnn_accepts():
    from keras.src.backend.tensorflow.rnn import cudnn_ok

    for name in ("infersent_lstm", "infersent_gru"):
        rnn = tiny(name).encoder.reader.rnn
        reset_after = getattr(rnn, "reset_after", None)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("keras.src.backend.tensorflow.rnn._is_gpu_available", lambda: True)
            assert cudnn_ok(rnn.activation, rnn.recurrent_activation, rnn.unroll, True, reset_after)
