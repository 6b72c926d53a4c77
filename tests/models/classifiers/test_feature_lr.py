import itertools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler, normalize

import rtezoo
from benchmarks.peers.in_sklearn import describe
from rtezoo.models.classifiers.feature_fitting import SIMILARITY_SPREAD
from rtezoo.models.classifiers.features import FeatureOptions, extract
from tests.support import PAIRS, sample

KINDS = ["similarity", "hypothesis_patterns", "cross_unigrams", "cross_bigrams"]
TRAIN, DEV = sample("train"), sample("dev")


def features_of(pairs, **options):
    found = extract(*map(tf.constant, zip(*pairs, strict=True)), FeatureOptions(**options))
    patterns = [[] for _ in pairs]
    for pattern, row in zip(found.patterns.numpy(), found.rows.numpy(), strict=True):
        patterns[row].append(pattern.decode())
    return found.similarities.numpy(), [sorted(each) for each in patterns]


def test_the_features_of_one_pair_by_hand():
    similarities, patterns = features_of([("the dog runs fast", "a dog runs")])

    precisions = np.array([3 / 4, 2 / 3, 1 / 2, 1])
    bleu = np.exp(1 - 4 / 3) * np.cumprod(precisions) ** (1 / np.arange(1, 5))
    np.testing.assert_allclose(similarities[0], [*bleu, -1, 2, 2 / 3, 2, 1, 0, 0], rtol=1e-5)
    words = itertools.product(["dog", "runs", "fast"], ["dog", "runs"])
    bigrams = itertools.product(["the dog", "dog runs", "runs fast"], ["a dog", "dog runs"])
    crosses = [f"{left} VS {right}" for left, right in (*words, *bigrams)]
    assert patterns[0] == sorted(["a", "dog", "runs", "a dog", "dog runs", *crosses])


texts = st.lists(st.sampled_from(["a", "dog", "dogs", "run", "running", "not", "."]), max_size=8)


@given(st.lists(st.tuples(*[texts.map(" ".join)] * 2), max_size=3), st.booleans(), st.booleans())
def test_the_graphs_features_equal_plain_pythons(pairs, novelty, stem):
    long = tuple(" ".join(f"{side}{n}" for n in range(70)) for side in "ph")
    pairs = [*pairs, long, *PAIRS]

    similarities, patterns = features_of(pairs, novelty=novelty, stem=stem)

    expected = [describe(*pair, novelty, stem) for pair in pairs]
    np.testing.assert_allclose(similarities, [row[0] for row in expected], atol=1e-5)
    assert patterns == [sorted(row[1]) for row in expected]


def test_each_kind_can_be_switched_off_and_together_they_are_the_whole():
    everything = features_of(PAIRS[:1], novelty=True)[1][0]

    alone = [features_of(PAIRS[:1], novelty=True, **{k: k == on for k in KINDS}) for on in KINDS]

    assert [similarities.any() for similarities, _ in alone] == [True, False, False, False]
    assert all(patterns[0] for _, patterns in alone)
    assert sorted(pattern for _, patterns in alone for pattern in patterns[0]) == everything
    with pytest.raises(rtezoo.ConfigError, match="All four kinds"):
        rtezoo.build("feature_lr", **dict.fromkeys(KINDS, False))


@pytest.mark.parametrize("two_labels", [False, True])
def test_the_model_is_the_regression_that_an_exact_solver_finds(two_labels):
    rows = [(p, h, "other" if two_labels and y != "neutral" else y) for p, h, y in TRAIN]
    run = rtezoo.train(
        "feature_lr", train=rows, dev=rows[:9], c=0.1, class_weights="balanced", verbose=False
    )

    similarities, patterns = zip(*(describe(p, h, True, True) for p, h, _ in rows), strict=True)
    indicators = MultiLabelBinarizer().fit_transform(patterns)
    scaled = StandardScaler().fit_transform(similarities) * SIMILARITY_SPREAD
    design = np.hstack([scaled, indicators[:, indicators.sum(axis=0) >= 2]])
    targets = [run.labels.index(row[2]) for row in rows]
    exact = LogisticRegression(C=0.1, tol=1e-7, max_iter=1000, class_weight="balanced")
    expected = exact.fit(design, targets).predict_proba(design)

    assert len(run.model.spec.vocabulary) == design.shape[1] - scaled.shape[1]
    uncalibrated = run.predict_proba(row[:2] for row in rows) ** run.model.spec.temperature
    np.testing.assert_allclose(normalize(uncalibrated, "l1"), expected, atol=0.02)


def test_filtration_keeps_the_frequent_patterns_with_the_highest_chi_squared():
    run = rtezoo.train("feature_lr", min_count=3, max_patterns=20, c=1, verbose=False)

    counts = {}
    for premise, hypothesis, label in TRAIN:
        for pattern in describe(premise, hypothesis, True, True)[1]:
            counts.setdefault(pattern, [0, 0, 0])[run.labels.index(label)] += 1
    scores = {name: chisquare(n).statistic for name, n in counts.items() if sum(n) >= 3}
    kept = sorted(scores[name] for name in run.model.spec.vocabulary)
    np.testing.assert_allclose(kept, sorted(scores.values())[-20:])


def test_the_strongest_patterns_are_the_words_that_decide():
    words = {"yes": "surely", "no": "never"}
    rows = [(f"thing {n}", f"{word} item{n}", y) for n in range(30) for y, word in words.items()]

    run = rtezoo.train("feature_lr", train=rows, novelty=False, verbose=False)

    assert {label: found[0][0] for label, found in run.patterns(1).items()}.keys() == words.keys()
    assert all(words[label] in found[0][0] for label, found in run.patterns(1).items())
    assert run.metrics["dev"]["accuracy"] == 1


def test_it_beats_chance_on_the_sample_and_records_its_choice_of_c(lexical):
    assert lexical.evaluate(sample("test"))["accuracy"] > 0.55
    assert rtezoo.load(lexical.path).model.options.c in (0.03, 0.1, 0.3, 1)


def test_similarity_alone_fits_with_no_pattern():
    options = {kind: kind == "similarity" for kind in KINDS}

    run = rtezoo.train("feature_lr", config="paper", verbose=False, **options)

    assert run.patterns() == {label: [] for label in run.labels}
    assert run.metrics["dev"]["accuracy"] > 0.4
