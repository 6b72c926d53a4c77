import itertools
import shutil

import keras
import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import VotingClassifier

import rtezoo
from tests import support
from tests.support import PAIRS, columns, sample, tiny

DEV = sample("dev")
DEV_PAIRS = [row[:2] for row in DEV]
LABELS = ("entailment", "neutral", "contradiction")


@pytest.fixture(scope="module")
def members(trained, lexical):
    permuted = tiny("infersent_hconvnet", labels=LABELS[1:] + LABELS[:1], vocabulary=support.WORDS)
    return [trained, lexical, rtezoo.Run(permuted)]


def constant(probabilities):
    model = rtezoo.build("feature_lr")
    model.linear.set_weights([0 * model.linear.kernel, np.log(probabilities)])
    return rtezoo.Run(model)


class Known(ClassifierMixin, BaseEstimator):
    """Hands scikit-learn a member's probabilities, by row number."""

    def __init__(self, table):
        self.table = table

    def fit(self, rows, targets):
        self.classes_ = np.unique(targets)
        return self

    def predict_proba(self, rows):
        return self.table[np.ravel(rows)]

    def predict(self, rows):
        return self.predict_proba(rows).argmax(axis=1)


@pytest.mark.parametrize(
    ("voting", "weights"), [*itertools.product(["soft", "hard"], [None, [2, 3, 4]])]
)
def test_it_agrees_with_scikit_learn_wherever_there_is_no_tie(members, voting, weights):
    tables = [m.predict_proba(DEV_PAIRS)[:, [m.labels.index(y) for y in LABELS]] for m in members]
    rows = np.arange(len(DEV))[:, None]
    estimators = [(str(number), Known(table)) for number, table in enumerate(tables)]
    reference = VotingClassifier(estimators, voting=voting, weights=weights)
    reference.fit(rows, np.arange(len(DEV)) % 3)

    run = rtezoo.vote(members, voting=voting, weights=weights, verbose=False)
    probabilities, labels = map(run.outputs(DEV_PAIRS).get, ("probabilities", "label_id"))

    untied = np.diff(np.sort(probabilities))[:, -1] > 1e-5
    assert untied.sum() > 45
    np.testing.assert_array_equal(labels[untied], reference.predict(rows)[untied])
    votes = tables if voting == "soft" else np.eye(3)[np.argmax(tables, axis=2)]
    np.testing.assert_allclose(probabilities, np.average(votes, 0, weights), atol=1e-5)


def test_a_hard_tie_goes_to_the_soft_score_among_the_tied_labels():
    runs = [constant([0.50, 0.45, 0.05]), constant([0.01, 0.45, 0.54]), constant([0.5, 0.4, 0.1])]

    run = rtezoo.vote(runs, voting="hard", weights=[0.1, 0.3, 0.2], verbose=False)

    assert run.predict(PAIRS[:1]) == ["contradiction"]
    np.testing.assert_allclose(run.predict_proba(PAIRS[:1]), [[0.5, 0, 0.5]], atol=1e-6)


def test_fitted_weights_minimise_the_error_on_dev_and_drop_a_useless_member():
    dev = [("p", "h", label) for label in LABELS[:1] * 5 + LABELS[1:2] * 3]
    runs = [constant([1, 1e-9, 1e-9]), constant([1e-9, 1e-9, 1]), constant([1e-9, 1, 1e-9])]

    run = rtezoo.vote(runs, dev=dev, verbose=False)

    np.testing.assert_allclose(run.model.options.weights, [5 / 8, 3 / 8], atol=1e-4)
    assert run.metrics["dev"]["accuracy"] == 5 / 8


@pytest.mark.usefixtures("without_exports")
def test_a_soft_vote_is_calibrated_on_dev(tmp_path):
    dev = [("p", "h", label) for label in LABELS[:1] * 900 + LABELS[1:] * 50]

    rtezoo.vote([constant([0.6, 0.2, 0.2])] * 2, dev=dev, out=tmp_path, verbose=False)

    got = rtezoo.load(tmp_path).predict_proba(PAIRS[:1])
    np.testing.assert_allclose(got, [[0.9, 0.05, 0.05]], atol=0.01)


@pytest.mark.slow
def test_a_vote_of_votes_is_one_self_contained_run(members, tmp_path):
    copy = shutil.copytree(members[0].path, tmp_path / "member")
    inner = rtezoo.vote([copy, members[2]], voting="hard", verbose=False)
    run = rtezoo.vote([members[1], inner], out=tmp_path / "vote", verbose=False)
    shutil.rmtree(copy)
    run.model.save(tmp_path / "vote.keras")

    expected = run.predict_proba(PAIRS)
    (served,) = support.in_fresh_process(support.LOAD_EXPORTS, tmp_path / "vote")
    np.testing.assert_allclose(served, expected, atol=1e-5)
    np.testing.assert_allclose(rtezoo.load(run.path).predict_proba(PAIRS), expected, atol=1e-6)
    logits = keras.saving.load_model(tmp_path / "vote.keras")(columns(PAIRS))
    np.testing.assert_allclose(np.exp(logits), expected, atol=1e-5)
    assert len(list((tmp_path / "vote").rglob("saved_model.pb"))) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": [1, 2]}, "2 weights for 3 runs"),
        ({"weights": [1, -1, 1]}, "at least 0"),
        ({"weights": [0, 0, 0]}, "not all 0"),
        ({"weights": [1, "nan", 1]}, "finite"),
        ({"weights": ["a", 1, 1]}, "must be numbers"),
        ({"weights": [1, 1, 1], "dev": DEV}, "not both"),
        ({"voting": "sofft"}, "Did you mean 'soft'"),
    ],
)
def test_bad_arguments_are_refused(members, arguments, message):
    with pytest.raises(rtezoo.ConfigError, match=message):
        rtezoo.vote(members, **arguments)


def test_differing_label_sets_and_a_single_run_are_refused(lexical):
    other = rtezoo.Run(rtezoo.build("feature_lr", labels=["entailment", "not_entailment"]))

    with pytest.raises(rtezoo.ConfigError, match=r"share their labels.*not_entailment"):
        rtezoo.vote([lexical, other])
    with pytest.raises(rtezoo.ConfigError, match="two or more runs"):
        rtezoo.vote([lexical])


def test_members_labels_match_in_any_spelling():
    first, second = (tiny("infersent_gru", labels=each) for each in (["no", "1"], ["1.0", "No."]))

    vote = rtezoo.vote([rtezoo.Run(first), rtezoo.Run(second)], verbose=False)

    np.testing.assert_allclose(vote.predict_proba(PAIRS), 0.5, atol=1e-6)  # The same, mirrored.
