import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rtezoo
from rtezoo.costs import Cost, Costs, chunks, most_words, refusal, runs_within
from rtezoo.text.vocabulary import in_chunks, split_words
from tests.support import sample, tiny

LENGTHS = np.array([[2, 3], [10, 1], [1, 4]])
PIECES = [*"a1 .,:'-`!\t\0é´ʼß½①³₂ﷺ㌖㎯…漢あ한ŉ\u0301\ud800", "n't", "'s", "1.5", "â€™"]


@pytest.mark.parametrize(
    ("cost", "expected"),
    [
        (Cost(1), [5, 16, 21]),
        (Cost(1, pads=True), [5, 22, 33]),
        (Cost(0, cell=1), [6, 16, 20]),
        (Cost(0, cell=1, cell_padding=4), [6, 60, 80]),
        (Cost(0, cell=1, pads=True), [6, 60, 120]),
        (Cost(0, square=1, pads=True, longest=8), [25, 128, 192]),
        (Cost(1) + Cost(0, cell=1), [11, 32, 41]),
    ],
)
def test_a_batch_costs_its_pairs_and_their_padding(cost, expected):
    assert cost.running(LENGTHS).tolist() == expected
    assert cost.of_pairs(LENGTHS).tolist() == [cost.running(pair[None])[0] for pair in LENGTHS]


def test_a_vote_costs_what_its_members_do_together():
    runs = [rtezoo.Run(tiny(name)) for name in ("fast_align", "feature_lr")]
    vote = rtezoo.vote(runs, verbose=False)

    whole, *parts = (r.predictor.info.costs.predicting.running(LENGTHS) for r in (vote, *runs))

    np.testing.assert_allclose(whole, sum(parts))
    assert Costs.together([Costs(), Costs(batch_tokens=9, subwords=True)])[2:4] == (9, True)


@settings(max_examples=10)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), min_size=200))
def test_no_text_has_more_words_than_the_bound(texts):
    for text, words in zip(texts, split_words(texts), strict=True):
        assert len(words) <= most_words(text), text


def test_the_bound_is_close_on_prose():
    texts = [*(row[0] for row in sample("dev")), "Это кошка, а это собака.", "Où est le café ?"]

    assert sum(map(most_words, texts)) < 1.25 * sum(map(len, split_words(texts)))
    assert [*map(most_words, texts[-2:])] == [7, 5]


def test_runs_are_as_long_as_fits_and_keep_units_whole():
    lengths = np.array([[n, 0] for n in (4, 4, 4, 20, 1, 1)])

    def stops(*ends):
        return [run.stop for run in runs_within([(Cost(1), 10)], lengths, *ends)]

    assert stops() == [2, 3, 4, 6]
    assert stops(np.array([1, 3, 5, 6])) == [1, 3, 5, 6]


def test_a_refusal_gives_a_length_that_fits():
    error = refusal("a.csv:3", np.array([4000, 50]), Cost(0, cell=1e4), 1e9, "training x on")

    assert str(error) == (
        "a.csv:3: training x on 4,000 and 50 tokens would take 2.0 GB, and a batch may take "
        "1.0 GB. Split or shorten the texts, to 2,000 tokens each at most."
    )


def test_long_texts_are_tokenized_a_few_at_a_time():
    assert chunks(np.array([3, 3, 9, 1, 1]), 5) == [slice(0, 2), slice(2, 3), slice(3, 5)]
    assert chunks(np.zeros(0, int), 5) == []
    parts = in_chunks(lambda texts: texts, ["!" * 4000] * 1000)
    assert [len(part) for part in parts] == [374, 374, 252]


@pytest.mark.parametrize("name", ["iarnn_context", "fast_align_ranker"])
def test_a_rankers_cosines_between_all_words_are_counted(name):
    lengths = np.full((400, 2), 48)

    near, plain = (tiny(name, near=n).costs.predicting.running(lengths)[-1] for n in (0.4, 0))

    assert near - plain == 4 * (400 * 48) * (400 * 96)
