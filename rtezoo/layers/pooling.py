"""Layers that turn each sentence's states into one vector.

Each takes `Sequences` of `(tokens, inputs)` floats and returns `(sentences, width)`.
"""

from typing import Any

import tensorflow as tf

from rtezoo.layers.base import Layer, dense
from rtezoo.ops.sequences import Sequences, softmax, stable_exp


def mean(states: Sequences) -> tf.Tensor:
    return states.total() / tf.cast(states.lengths, states.values.dtype)[:, None]


def maximum(states: Sequences) -> tf.Tensor:
    return tf.math.segment_max(states.values, states.rows)


def weighted(states: Sequences, scores: tf.Tensor) -> tf.Tensor:
    """Returns Σ_t softmax(scores)_t y_t, for one score per token, or per token and feature."""
    weights = stable_exp(scores, states.rows)
    return states.like(weights * states.values).total() / states.like(weights).total()


def argmax_shares(states: Sequences) -> tf.Tensor:
    """Returns each token's share of the features that `maximum` takes; a tie is split."""
    wins = states.like(tf.cast(states.values == states.spread(maximum(states)), tf.float32))
    return tf.reduce_mean(wins.values / states.spread(wins.total()), axis=1)


class Pool(Layer):
    """A pooling whose vectors are `width` wide."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def shares(self, states: Sequences) -> tf.Tensor | None:
        """Returns each token's share of its sentence's vector, if the pooling chooses tokens."""
        return None


class MeanPool(Pool):
    def call(self, states: Sequences) -> tf.Tensor:
        return mean(states)


class MaxPool(Pool):
    def call(self, states: Sequences) -> tf.Tensor:
        return maximum(states)

    def shares(self, states: Sequences) -> tf.Tensor:
        return argmax_shares(states)


class LastPool(Pool):
    def call(self, states: Sequences) -> tf.Tensor:
        return states.last()


class EndsPool(Pool):
    """Joins the forward state at the last token and the backward state at the first."""

    def call(self, states: Sequences) -> tf.Tensor:
        half = self.width // 2
        return tf.concat([states.last()[:, :half], states.first()[:, half:]], axis=1)


class AttentionPool(Pool):
    """Weighs each state by e_t = wᵀ tanh(W_y y_t + W_h q).

    The query q, `(sentences, width)`, is by default the sentence's own mean state.

    Args:
        width: The size of a state.
        inner: The size of the tanh layer; by default `width`.
        per_feature: Give w one column for each feature of the state, which is then weighed apart.
        start: The matrices' initializer.
    """

    def __init__(
        self, width: int, inner: int = 0, per_feature: bool = False, start: Any = "glorot_uniform"
    ) -> None:
        super().__init__(width)
        self.w_y = dense(width, inner or width, bias=False, start=start)
        self.w_h = dense(width, inner or width, bias=False, start=start)
        self.w = dense(inner or width, width if per_feature else 1, bias=False, start=start)

    def call(self, states: Sequences, query: tf.Tensor | None = None) -> tf.Tensor:
        return weighted(states, self.scores(states, mean(states) if query is None else query))

    def shares(self, states: Sequences, query: tf.Tensor | None = None) -> tf.Tensor:
        scores = self.scores(states, mean(states) if query is None else query)
        return tf.reduce_mean(softmax(scores, states.rows), axis=1)

    def attend(self, states: Sequences, query: tf.Tensor) -> tuple[tf.Tensor, Sequences]:
        """Returns the vectors, and the weight of each state."""
        scores = self.scores(states, query)
        return weighted(states, scores), states.like(softmax(scores, states.rows))

    def scores(self, states: Sequences, query: tf.Tensor) -> tf.Tensor:
        return self.w(tf.tanh(self.w_y(states.values) + states.spread(self.w_h(query))))


class ViewsPool(Pool):
    """Joins u_i = Σ_t softmax_t(c_iᵀ tanh(W h_t + b)) h_t for several learned vectors c_i."""

    def __init__(self, inputs: int, views: int) -> None:
        super().__init__(inputs * views)
        self.keys = dense(inputs, inputs, "tanh")
        self.contexts = dense(inputs, views, bias=False)

    def call(self, states: Sequences) -> tf.Tensor:
        scores = tf.split(self.contexts(self.keys(states.values)), self.contexts.units, axis=1)
        return tf.concat([weighted(states, view) for view in scores], axis=1)

    def shares(self, states: Sequences) -> tf.Tensor:
        return tf.reduce_mean(softmax(self.contexts(self.keys(states.values)), states.rows), axis=1)
