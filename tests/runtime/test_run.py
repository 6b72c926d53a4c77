import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rtezoo
from rtezoo.config import MAX_TOKENS
from tests.support import PAIRS, sample, tiny


def test_predictions_keep_their_order_across_batches(trained):
    pairs = [row[:2] for row in sample("train")]
    expected = trained.predict_proba(pairs[:7])

    probabilities = trained.predict_proba(iter(pairs * 5))

    assert probabilities.shape == (3000, 3)
    np.testing.assert_allclose(probabilities.reshape(5, 600, 3)[:, :7], [expected] * 5, atol=1e-6)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert trained.predict(pairs[:7]) == [trained.labels[n] for n in expected.argmax(axis=1)]


def test_a_frame_of_two_columns_an_array_and_no_pairs_are_accepted(trained):
    expected = trained.predict_proba(PAIRS)

    np.testing.assert_array_equal(trained.predict_proba(pd.DataFrame(PAIRS)), expected)
    np.testing.assert_array_equal(trained.predict_proba(np.array(PAIRS)), expected)
    assert trained.predict_proba([]).shape == (0, 3)


def test_a_frames_columns_are_taken_by_name(trained):
    frame = pd.DataFrame(PAIRS, columns=["premise", "hypothesis"]).assign(id=7)

    found = trained.predict_proba(frame[["id", "hypothesis", "premise"]])

    np.testing.assert_array_equal(found, trained.predict_proba(PAIRS))


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (("ab", "cd"), "pairs, but it holds 'ab'"),
        ([("a", "b", "c")], "pairs, but it holds"),
        ([("a", "word " * (MAX_TOKENS + 1))], "limit of 4,096 tokens"),
    ],
)
def test_what_is_not_pairs_of_text_is_refused(trained, pairs, message):
    with pytest.raises(rtezoo.DataError, match=message):
        trained.predict(pairs)


def test_evaluation_equals_scikit_learns_and_counts_unlabelled_rows(lexical):
    rows = sample("test")
    gold, predicted = [row[2] for row in rows], lexical.predict(row[:2] for row in rows)

    scores = lexical.evaluate([*rows, ("a", "b", "-")])

    report = metrics.classification_report(gold, predicted, output_dict=True)
    assert (scores["examples"], scores["skipped"]) == (90, 1)
    assert scores["accuracy"] == pytest.approx(report["accuracy"])
    assert scores["macro_f1"] == pytest.approx(report["macro avg"]["f1-score"])
    for label, found in scores["classes"].items():
        assert [*found.values()] == pytest.approx([*report[label].values()])
    confusion = metrics.confusion_matrix(gold, predicted, labels=lexical.labels)
    assert scores["confusion"] == confusion.tolist()


def test_integer_labels_need_a_map_to_be_scored(lexical):
    rows = [(p, h, lexical.labels.index(y)) for p, h, y in sample("test")]

    with pytest.raises(rtezoo.DataError, match="label_map"):
        lexical.evaluate(rows)
    mapped = lexical.evaluate(rows, label_map=dict(enumerate(lexical.labels)))
    assert mapped == lexical.evaluate(sample("test"))


def test_embeddings_are_the_vectors_that_the_classifier_compares():
    model = tiny("infersent_bilstm_max")

    u, v = rtezoo.Run(model).embed(PAIRS[0])

    logits = model.classifier(model.hidden(np.hstack([u, v, abs(u - v), u * v])[None]))
    expected = model({"premise": PAIRS[0][:1], "hypothesis": PAIRS[0][1:]})
    np.testing.assert_allclose(logits, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options"), [("inner_attention", {"differentiate": True}), ("match_lstm", {})]
)
def test_a_model_without_sentence_vectors_says_why(name, options):
    with pytest.raises(rtezoo.ConfigError, match="does not encode each sentence by itself"):
        rtezoo.Run(tiny(name, **options)).embed(["A dog."])
