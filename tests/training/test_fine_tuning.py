import collections

import numpy as np
import pytest

import rtezoo
from rtezoo.text.vocabulary import count_words
from rtezoo.training.initialization import grown_model
from tests.support import PAIRS, WORDS, columns, keyed_vectors, sample, tiny

COUNTS = count_words([text for pair in PAIRS[:2] for text in pair])


@pytest.mark.parametrize("given", [{"vocabulary": WORDS}, {"vectors": keyed_vectors()}])
def test_a_grown_model_answers_as_the_old_one_for_the_labels_that_they_share(given):
    old = tiny("match_lstm", **given)

    new = grown_model(old, old.options, ("Contradiction", "other", "entailment"), COUNTS, None)

    assert "zorblax" in new.spec.vocabulary and "pay" not in new.spec.vocabulary
    got, expected = new(columns(PAIRS)).numpy(), old(columns(PAIRS)).numpy()
    np.testing.assert_allclose(got[:, [0, 2]], expected[:, [2, 0]], atol=1e-6)
    assert not np.allclose(got[:, 1], expected[:, 1], atol=1e-2)


def test_new_words_take_their_vectors_from_the_file():
    old, more = tiny("iarnn_gate", vectors=keyed_vectors(), bm25=1), keyed_vectors(["x", "soup"])

    words, matrix = grown_model(old, old.options, (), COUNTS, more).word_vectors()

    assert words == [*WORDS, "soup"]
    np.testing.assert_array_equal(matrix, np.vstack([keyed_vectors().vectors, more["soup"]]))
    with pytest.raises(rtezoo.ConfigError, match="another vector for 'dog'"):
        grown_model(old, old.options, (), COUNTS, keyed_vectors(["dog"]))
    with pytest.raises(rtezoo.ConfigError, match="had vectors of size 6"):
        grown_model(old, old.options, (), collections.Counter(["a"]), keyed_vectors(width=3))


@pytest.mark.usefixtures("without_exports")
def test_fine_tuning_learns_new_words_and_labels_and_leaves_the_old_run_alone(trained, tmp_path):
    rows = [
        (p, f"{h} {'zog' if n % 2 else 'zig'}", n % 2) for n, (p, h, _) in enumerate(sample("dev"))
    ]
    before = trained.predict_proba(PAIRS)

    rtezoo.train(init=trained, train=rows, out=tmp_path, learning_rate=0.03, verbose=False)

    run = rtezoo.load(tmp_path)
    assert (run.model.name, run.model.options.units, run.labels) == (
        "inner_attention",
        8,
        ("0", "1"),
    )
    assert run.metrics["dev"]["accuracy"] > 0.9
    np.testing.assert_array_equal(trained.predict_proba(PAIRS), before)


def test_a_run_that_does_not_fit_is_refused(trained, lexical):
    for given, message in [
        ({"init": lexical.path}, "needs a neural model"),
        ({"init": trained, "model": "match_lstm"}, "a run of inner_attention"),
        ({"init": trained, "units": 9}, "which has units=8"),
    ]:
        with pytest.raises(rtezoo.ConfigError, match=message):
            rtezoo.train(**given, verbose=False)


@pytest.mark.slow
def test_a_ranker_starts_from_the_body_of_a_classifier():
    old, still = tiny("fast_align", vocabulary=WORDS), {"learning_rate": 1e-9, "epochs": 1}

    new = rtezoo.train("fast_align_ranker", init=rtezoo.Run(old), verbose=False, **still).model

    for got, expected in zip(new.towers[0].weights, old.towers[0].weights, strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-6)
    with pytest.raises(rtezoo.ConfigError, match="a run of fast_align_ranker, not fast_align"):
        rtezoo.train("fast_align", init=rtezoo.Run(new))
