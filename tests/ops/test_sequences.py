import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from rtezoo.layers import pooling
from rtezoo.ops.scan import Packing
from rtezoo.ops.sequences import Pairs, Sequences, softmax, sum_by

sentence = st.lists(st.integers(0, 9), min_size=1, max_size=6)
batches = st.lists(sentence, min_size=1, max_size=5)


def flat(rows, dtype=tf.int32):
    values = tf.constant([value for row in rows for value in row], dtype)
    return Sequences(values, tf.constant([len(row) for row in rows], tf.int32))


def nested(sequences):
    return tf.RaggedTensor.from_row_lengths(*sequences).to_list()


@given(batches)
def test_rearrangements_equal_their_list_forms(rows):
    batch = flat(rows)
    evens = [[value for value in row if value % 2 == 0] for row in rows]
    kept = batch.keep(batch.values % 2 == 0)

    assert nested(batch.reversed()) == [row[::-1] for row in rows]
    assert nested(batch.doubled()) == [row * 2 for row in rows]
    assert nested(batch.take([len(rows) - 1, 0, 0])) == [rows[-1], rows[0], rows[0]]
    assert nested(batch.prepend(-1)) == [[-1, *row] for row in rows]
    assert nested(batch.without_first()) == [row[1:] for row in rows]
    assert nested(kept) == evens
    assert nested(kept.prepend(-1, kept.lengths == 0)) == [row or [-1] for row in evens]


@given(st.lists(st.tuples(sentence, sentence), min_size=1, max_size=4))
def test_shared_tokens_are_found_within_a_pair_only(pairs):
    first, second = Pairs.of(*map(flat, zip(*pairs, strict=True))).shared_tokens()

    assert first.numpy().tolist() == [word in b for a, b in pairs for word in a]
    assert second.numpy().tolist() == [word in a for a, b in pairs for word in b]


@given(batches, st.booleans())
def test_a_packing_visits_each_token_once_in_reading_order(rows, reverse):
    batch = flat(rows)
    packing = Packing.of(batch, reverse)

    steps = packing.by_step(batch.values)

    ordered = [row[::-1] if reverse else row for row in sorted(rows, key=len, reverse=True)]
    expected = [[row[t] for row in ordered if t < len(row)] for t in range(len(ordered[0]))]
    assert [steps.read(t).numpy().tolist() for t in range(len(packing.sizes))] == expected


@given(sentence)
def test_sum_by_adds_the_rows_of_each_index(index):
    values = np.arange(2.0 * len(index)).reshape(-1, 2)

    total = sum_by(values, tf.constant(index), 11)

    np.testing.assert_array_equal(total, np.eye(11)[index].T @ values)


def test_max_pooling_of_negative_states_ignores_the_batchs_longer_rows():
    states = flat([[[-3.0]], [[-5.0], [-4.0], [-6.0]]], tf.float32)

    assert pooling.maximum(states).numpy().tolist() == [[-3.0], [-4.0]]


def test_softmax_survives_huge_scores():
    weights = softmax(tf.constant([1e4, -1e4, -1e4, -1e4]), tf.constant([0, 0, 1, 1]))

    assert weights.numpy().tolist() == [1.0, 0.0, 0.5, 0.5]
