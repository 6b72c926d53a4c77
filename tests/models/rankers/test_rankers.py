"""The rankers against a NumPy statement of their equations, one token at a time."""

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit as sigmoid
from scipy.special import softmax
from sklearn.metrics.pairwise import cosine_similarity

import rtezoo
from rtezoo.models.protocols import Attends
from tests.models.equations import array, towers, vectors
from tests.support import PAIRS, WORDS, columns, keyed_vectors, tiny, without_transformers

RANKERS = [name for name in without_transformers("ranking") if name != "fast_align_ranker"]


def read_one_way(model, side, xs, r_q):
    """Returns the states and the weights α. Without r_q it is the plain GRU."""
    gru, name = model.gru.directions[side], model.name if r_q is not None else None
    w_xz, w_xf, w_xh = np.split(array(gru.kernel), 3, axis=1)
    w_hz, w_hf = np.split(array(gru.gate_kernel), 2, axis=1)
    b_z, b_f, b_h = np.split(array(gru.bias), 3)
    if name == "iarnn_gate":
        m_qz, m_qf = np.split(array(model.m_q[side].kernel), 2, axis=1)
        b_z, b_f = b_z + r_q @ m_qz, b_f + r_q @ m_qf
    h, states, alphas = np.zeros(len(w_hz)), [], []
    for x in xs:
        alpha = 1.0
        if name == "iarnn_word":
            alpha = sigmoid(r_q @ array(model.m_qi.kernel) @ x)
        if name == "iarnn_context":
            m_hc, m_qc = array(model.m_hc[side].kernel), array(model.m_qc[side].kernel).T
            alpha = sigmoid((m_hc @ h + m_qc @ r_q) @ x)
        x = alpha * x
        z, f = sigmoid(x @ w_xz + h @ w_hz + b_z), sigmoid(x @ w_xf + h @ w_hf + b_f)
        h = (1 - z) * h + z * np.tanh(x @ w_xh + (f * h) @ array(gru.candidate_kernel) + b_h)
        states.append(h)
        alphas.append(alpha)
    return np.array(states), np.array(alphas)


def read(model, xs, r_q=None):
    forward, backward = read_one_way(model, 0, xs, r_q), read_one_way(model, 1, xs[::-1], r_q)
    states = np.hstack([forward[0], backward[0][::-1]])
    if model.name == "oarnn" and r_q is not None:
        w_hm, w_qm, w = (array(getattr(model.attention, n).kernel) for n in ("w_y", "w_h", "w"))
        alpha = softmax(np.tanh(states @ w_hm + r_q @ w_qm) @ w[:, 0])
        return alpha @ states, alpha
    pooled = states.mean(axis=0) if model.options.pooling == "mean" else states.max(axis=0)
    return pooled, (forward[1] + backward[1][::-1]) / 2


def lexical(model, q, a):
    p, log_m, log_k, b, c = array(model.lexical.shape)
    rarity = np.log(np.minimum(q, len(model.spec.vocabulary)) + 2)
    w = rarity**p * np.exp(vectors(model, q) @ array(model.lexical.kernel)[:, 0])
    n, length = np.array([a.count(word) for word in q]), len(a) / 25
    least, k = model.options.near, np.exp(log_k) * length**b
    cosines = cosine_similarity(vectors(model, q), vectors(model, a)).max(axis=1)
    near = np.maximum(cosines - least, 0) / (1 - least)
    met = np.average(np.where(n, n / (n + k), near / (1 + k)), weights=w)
    return model.options.lexical * np.exp(log_m) * met + c * np.log(length)


def score_and_attention(model, question, answer):
    q, a = (model.preprocessor.ids([text]).values.numpy().tolist() for text in (question, answer))
    x, _ = read(model, vectors(model, q))
    marks = np.isin(a, q)[:, None] * array(model.mark) if model.options.mark_shared else 0
    y, alpha = read(model, vectors(model, a) + marks, x)
    score = x @ y / np.linalg.norm(x) / np.linalg.norm(y)
    if model.options.similarity == "gesd":
        score = sigmoid(x @ y + 1) / (1 + np.linalg.norm(x - y))
    return score + (lexical(model, q, a) if model.options.lexical else 0), alpha


@pytest.mark.parametrize("name", RANKERS)
@pytest.mark.parametrize(
    "options",
    [{"mark_shared": True}, {"config": "paper/insuranceqa", "pooling": "max"}],
    ids=["cosine-lexical-marks", "gesd-max"],
)
def test_a_ranker_computes_its_equations(name, options):
    model = tiny(name, vectors=keyed_vectors(), **options)

    scores, alphas = zip(*(score_and_attention(model, *pair) for pair in PAIRS), strict=True)

    assert np.ptp(scores) > 1e-2
    np.testing.assert_allclose(model(columns(PAIRS, model.fields)), scores, rtol=1e-4, atol=1e-5)
    if isinstance(model, Attends):
        for got, expected in zip(rtezoo.Run(model).attention(PAIRS), alphas, strict=True):
            np.testing.assert_allclose(got, expected, atol=1e-5)


def test_fast_align_ranker_computes_its_equations():
    model, expected = (
        tiny("fast_align_ranker", vectors=keyed_vectors(), towers=2, lexical=1, near=0.4),
        [],
    )

    for pair in PAIRS:
        q, a = (model.preprocessor.ids([text]).values.numpy().tolist() for text in pair)
        expected.append(towers(model, model.scorer, a, q)[0][0] + lexical(model, q, a))

    np.testing.assert_allclose(model(columns(PAIRS, model.fields)), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["iarnn_word", "iarnn_context", "iarnn_gate"])
def test_the_cells_own_derivatives_equal_autodiff(name):
    model = tiny(name, vocabulary=WORDS)

    def gradients(training):
        with tf.GradientTape() as tape:
            batch = model.preprocess(*map(tf.constant, zip(*PAIRS[:3], strict=True)))
            scores, attention, _ = model.read(batch, training)
            loss = tf.reduce_sum(tf.sin(scores))
            loss += tf.reduce_sum(attention.values**2) if attention else 0
        return [*map(tf.convert_to_tensor, tape.gradient(loss, model.trainable_weights))]

    for got, expected in zip(gradients(True), gradients(False), strict=True):
        assert np.abs(expected).max() > 1e-5
        np.testing.assert_allclose(got, expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max())


def test_each_matrix_starts_with_a_largest_singular_value_of_one():
    model = rtezoo.build("iarnn_gate", config="paper")
    gru = model.gru.forward
    blocks = [(gru.kernel, 3), (gru.gate_kernel, 2), (model.m_q[0].kernel, 2)]

    norms = [np.linalg.norm(m, 2) for w, n in blocks for m in np.split(array(w), n, axis=1)]

    np.testing.assert_allclose(norms, 1, rtol=1e-5)


def test_a_question_is_encoded_once_however_many_candidates_it_has(monkeypatch):
    model, read = tiny("iarnn_gate"), []
    gru = model.gru.forward
    scan = gru._scan
    monkeypatch.setattr(
        gru, "_scan", lambda cell, x, *rest: read.append(x.tokens.lengths) or scan(cell, x, *rest)
    )

    model({"question": ["why not"] * 3, "answer": ["a", "b", "c c c"]})

    assert [lengths.numpy().tolist() for lengths in read] == [[2], [1, 1, 3]]
