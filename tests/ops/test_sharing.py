"""What is computed once for several pairs or tokens equals what is computed for each."""

import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from rtezoo.layers.base import dense
from rtezoo.ops.sequences import Pairs, Sequences, Words
from rtezoo.ops.sharing import Answers, Shared, Side, dot

TABLE, QUESTIONS, KERNEL = (
    np.random.default_rng(n).normal(size=(n, 3)).astype(np.float32) for n in (5, 4, 3)
)
three_sentences = st.lists(
    st.lists(st.integers(0, 4), min_size=1, max_size=4), min_size=3, max_size=3
)
index_pairs = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=5)


def words_of(sentences):
    ids = Sequences(tf.concat(sentences, 0), tf.constant([*map(len, sentences)]))
    return Words(tf.constant(TABLE), ids)


def assert_tokens(found, expected):
    assert found.lengths.numpy().tolist() == [*map(len, expected)]
    np.testing.assert_allclose(found.values, np.concatenate(expected), atol=1e-5)


@given(three_sentences, st.lists(st.integers(0, 2), min_size=1, max_size=5))
def test_a_side_encodes_each_distinct_sentence_once(sentences, rows):
    side = Side(words_of(sentences), tf.constant(rows))

    shared = side.encoded(lambda words: (words.expanded(), words.expanded().total()))

    states, totals = shared.expanded()
    assert len(shared.distinct[1]) == len(set(rows))
    assert_tokens(states, [TABLE[sentences[row]] for row in rows])
    np.testing.assert_allclose(totals, [TABLE[sentences[row]].sum(0) for row in rows], atol=1e-5)


def test_a_mark_reaches_only_its_own_token_and_a_new_word_every_sentence():
    side = Side(words_of([[0, 1], [2]]), tf.constant([0, 0]))

    marked = side.marked(tf.constant([True, False, False, True]), tf.ones([1, 3]))

    expected = [[KERNEL[0], TABLE[0] + 1, TABLE[1]], [KERNEL[0], TABLE[0], TABLE[1] + 1]]
    assert_tokens(marked.expanded().prepend(KERNEL[:1]).expanded(), expected)


@given(three_sentences, index_pairs)
def test_answers_are_weighed_once_for_each_question_and_word(sentences, pairs):
    questions, rows = map(tf.constant, zip(*pairs, strict=True))
    answers = Answers(words_of(sentences), rows, questions)

    alpha = dot(answers, Shared(tf.constant(QUESTIONS), questions))
    projected = alpha.like((answers * alpha).times(tf.constant(KERNEL)))

    plain = [(TABLE[sentences[a]], QUESTIONS[q][:, None]) for q, a in pairs]
    assert_tokens(alpha.expanded(), [x @ r_q for x, r_q in plain])
    assert_tokens(projected.expanded(), [(x @ r_q * x) @ KERNEL for x, r_q in plain])
    assert len(alpha.table) == len({(q, word) for q, a in pairs for word in sentences[a]})


@given(three_sentences, index_pairs)
def test_a_repeated_sentence_is_projected_once(sentences, pairs):
    words, rows_projected = words_of(sentences), []
    first, second = zip(*pairs, strict=True)
    batch = Pairs(words.tokens, tf.constant(first), tf.constant(second))

    y = batch.stacked(words.expanded())
    projected = y.map(lambda rows: rows_projected.append(len(rows)) or rows @ KERNEL)

    plain = [TABLE[sentences[row]] for row in first + second]
    assert_tokens(projected + y * y - y, [x @ KERNEL + x * x - x for x in plain])
    assert rows_projected == [sum(map(len, sentences))]


def test_a_dense_layer_returns_the_kind_that_it_is_given():
    layer, words = dense(3, 3, "tanh"), words_of([[0, 1, 0], [2]])
    layer.set_weights([KERNEL, QUESTIONS[0]])
    plain = np.tanh(TABLE @ KERNEL + QUESTIONS[0])

    for given_words in (words, words.expanded()):
        assert type(layer(given_words)) is type(given_words)
        assert_tokens(layer(given_words).expanded(), [plain[[0, 1, 0]], plain[[2]]])
    shared = layer(Shared(tf.constant(TABLE), tf.constant([4, 4, 1])))
    np.testing.assert_allclose(shared.expanded(), plain[[4, 4, 1]], atol=1e-5)
