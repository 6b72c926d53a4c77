"""Dot-product alignment of two sentences, in both directions."""

import tensorflow as tf

from rtezoo.ops.loops import Tensors, loop
from rtezoo.ops.products import batch_matmul
from rtezoo.ops.sequences import Sequences

# Pairs are padded in groups, by the class of each side's length, so that a long sentence cannot
# multiply a batch's work and memory. Training has fewer, as a group's gradient spans the batch.
_TRAINING_CLASSES = (24, 64, 192, 512, 1536)
_CLASSES = (12, 20, 32, 64, 192, 512, 1536)
_MASKED = -1e4  # It fits in float16.


def align(states: Sequences, scale: tf.Tensor, training: bool = False) -> Sequences:
    """Returns a_i = Σ_j softmax_j(scale y_iᵀy_j) y_j, with j over the other sentence of i's pair.

    `states` holds every pair's first sentence, and then every pair's second.
    """
    starts, lengths = (tf.reshape(x, [2, -1]) for x in (states.starts, states.lengths))
    longest = _TRAINING_CLASSES if training else _CLASSES
    classes = tf.raw_ops.Bucketize(input=lengths, boundaries=[n + 0.5 for n in longest])
    groups, group_of = tf.unique(classes[0] * (len(longest) + 1) + classes[1])

    def align_group(group: tf.Tensor, _: Tensors) -> tuple[Tensors, Tensors]:
        pairs = tf.where(group_of == group)[:, 0]
        sides = (tf.unstack(tf.gather(x, pairs, axis=1), 2) for x in (starts, lengths))
        places, masks = zip(*map(_padded_places, *sides), strict=True)
        first, second = (tf.gather(states.values, place) for place in places)
        scores = scale * batch_matmul(first, second, adj_y=True)
        reads = (
            batch_matmul(_softmax(scores, masks[1][:, None], axis=2), second),
            batch_matmul(_softmax(scores, masks[0][..., None], axis=1), first, adj_x=True),
        )
        real = tf.where(_flat(masks))[:, 0]
        return [], [tf.gather(_flat(reads), real), tf.gather(_flat(places), real)]

    _, (reads, places) = loop(align_group, [], tf.maximum(tf.size(groups), 1))
    return states.like(tf.gather(reads.joined(), tf.math.invert_permutation(places.joined())))


def _padded_places(starts: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns each token's place, `(sentences, longest)`, and which of them are not padding."""
    positions = tf.range(tf.maximum(tf.reduce_max(lengths), 1))
    mask = positions < lengths[:, None]
    return starts[:, None] + tf.where(mask, positions, 0), mask


def _softmax(scores: tf.Tensor, mask: tf.Tensor, axis: int) -> tf.Tensor:
    """TensorFlow's own op takes only the last axis, and inside a loop it logs a spurious error."""
    scores += _MASKED * tf.cast(~mask, scores.dtype)
    weights = tf.exp(scores - tf.stop_gradient(tf.reduce_max(scores, axis, keepdims=True)))
    return weights / tf.reduce_sum(weights, axis, keepdims=True)


def _flat(sides: Tensors) -> tf.Tensor:
    """Lays the tokens of both padded sides end to end."""
    return tf.concat([tf.reshape(side, [-1, *side.shape[2:]]) for side in sides], 0)
