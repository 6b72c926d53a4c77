import json

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.special import softmax

import rtezoo
from tests.models.equations import array
from tests.support import WORDS, main_output, tiny

PAIR = "A dog runs in the park.", "The man sleeps"


def explained(name, **options):
    run = rtezoo.Run(tiny(name, vocabulary=WORDS, **options))
    return run, run.explain(*PAIR)


def weights(explanation, role):
    return np.array([weight for _, weight in explanation.words[role]])


def states(model, reader, text):
    return array(reader(model.embedding(model.preprocessor.ids([text]))).values)


@pytest.mark.parametrize("name", ["infersent_self_attentive", "infersent_hconvnet"])
def test_an_encoders_word_weights_are_shares_of_each_sentence(name):
    _, explanation = explained(name)

    assert [word for word, _ in explanation.words["hypothesis"]] == ["the", "man", "sleeps"]
    for role in explanation.words:
        assert weights(explanation, role).sum() == pytest.approx(1)
        assert np.ptp(weights(explanation, role)) > 0.01


def test_inner_attentions_weights_rebuild_its_vector():
    run, explanation = explained("inner_attention", per_feature=False)

    y = states(run.model, run.model.encoder.reader, PAIR[0])

    np.testing.assert_allclose(
        weights(explanation, "premise") @ y, run.embed(PAIR[:1])[0], atol=1e-6
    )


def test_max_poolings_weights_count_the_features_that_each_word_wins():
    run, explanation = explained("infersent_bilstm_max")

    winners = states(run.model, run.model.encoder.reader, PAIR[0]).argmax(axis=0)

    np.testing.assert_allclose(
        weights(explanation, "premise"), np.bincount(winners, minlength=7) / 16
    )


def test_match_lstms_map_starts_with_the_equations_first_weights():
    run, explanation = explained("match_lstm", products=False)
    s, h = (states(run.model, run.model.encoder, text) for text in PAIR)
    w_s, w, w_t = map(
        array, (run.model.matcher.w_s.kernel, run.model.matcher.w.kernel, run.model.matcher.kernel)
    )

    first = softmax(np.tanh(np.vstack([0 * s[0], s]) @ w_s + h[0] @ w_t[:, :8]) @ w[:, 0])

    assert explanation.grid.columns[:2] == ["(nothing)", "a"]
    np.testing.assert_allclose(explanation.grid.values[0], first, atol=1e-6)


@pytest.mark.parametrize(("attention", "rows"), [("last", 1), ("word_by_word", 3)])
def test_attention_lstms_map_has_a_row_for_each_look_at_the_premise(attention, rows):
    values = np.array(explained("attention_lstm", attention=attention)[1].grid.values)

    assert values.shape == (rows, 7)
    np.testing.assert_allclose(values.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("name", ["infersent_gru", "iarnn_gate"])
def test_a_model_without_weights_is_explained_by_deleting_each_word(name):
    run, explanation = explained(name)

    whole, without = main_output(run, [PAIR, (PAIR[0], "the sleeps")])

    fall = np.atleast_1d(whole - without)[np.argmax(whole)]
    assert weights(explanation, run.model.fields[1])[1] == pytest.approx(fall, abs=1e-6)


def test_patterns_add_up_to_the_prediction_and_a_vote_shows_its_members(lexical, trained):
    patterns = lexical.explain(*PAIR).grid
    votes = rtezoo.vote([lexical, trained], weights=[3, 1], verbose=False).explain(*PAIR).grid

    expected = [run.predict_proba([PAIR])[0] for run in (lexical, trained)]
    np.testing.assert_allclose(softmax(np.sum(patterns.values, axis=0)), expected[0], atol=1e-5)
    np.testing.assert_allclose(votes.values, expected, atol=1e-6)
    assert votes.rows == ["feature_lr (weight 0.75)", "inner_attention (weight 0.25)"]


@pytest.mark.usefixtures("without_exports")
def test_the_command_writes_text_json_a_picture_and_a_page(command, tmp_path, monkeypatch):
    rows = [("a", "b", "<script>$x_$[red]"), ("a", "c", "no")]
    rtezoo.train("feature_lr", train=rows, dev=rows, out=tmp_path / "run", verbose=False)
    given = "explain", f"--model={tmp_path}/run", "--premise=a <img src=x> 犬", "--hypothesis=b"

    for name in ("a.html", "a.PNG"):
        command(*given, f"--out={tmp_path / name}")
    text, data = command(*given), json.loads(command(*given, "--json"))
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    page = (tmp_path / "a.html").read_text("utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page and "http:" not in page
    assert imread(tmp_path / "a.PNG").std() > 0.01
    assert text.startswith(data["prediction"]["label"]) and "$x_$[red]" in text
    assert "\x1b[" in command(*given) and "\x1b" not in text


def test_a_rankers_best_candidates_come_first_with_its_attention(command, ranker, tmp_path):
    texts = ["By card.", "At nine.", "You pay online."]
    (tmp_path / "a.txt").write_text("\n".join(texts))
    given = f"--model={ranker.path}", "--question=How do I pay?", f"--candidates={tmp_path}/a.txt"

    lines = [*map(json.loads, command("explain", *given, "--top=2", "--json").splitlines())]

    best = [("How do I pay?", each.text) for each in ranker.rank("How do I pay?", texts)[:2]]
    for line, attention in zip(lines, ranker.attention(best), strict=True):
        np.testing.assert_allclose([w for _, w in line["words"]["answer"]], attention, atol=1e-6)
    with pytest.raises(rtezoo.DataError, match="up to 1,024 tokens"):
        ranker.explain("a", "b " * 1025)
