"""The encoder of BERT, RoBERTa, XLM-R and DeBERTa-v3.

x   = norm(piece + position + segment)
a   = norm(x + W_o softmax(s / √d) v),   s_ij = q_i · k_j
x'  = norm(a + W_2 f(W_1 a))

DeBERTa (He et al. 2021) has no position in x. Its scores take the distance δ = i − j instead,
through a table p that the same W_q and W_k project:

s_ij = (q_i · k_j + q_i · W_k p_δ + k_j · W_q p_δ) / √3
"""

import math
from dataclasses import dataclass
from typing import Literal

import keras
import numpy as np
import tensorflow as tf

from rtezoo import config
from rtezoo.config import option
from rtezoo.layers.base import Layer
from rtezoo.ops.attention import Packing, by_distance
from rtezoo.ops.fused import layer_norm, project
from rtezoo.ops.sequences import Sequences


@dataclass(frozen=True)
class EncoderOptions(config.Options):
    layers: int = option(2, "Transformer layers.", least=1)
    units: int = option(64, "Size of a token's state.", least=1)
    heads: int = option(2, "Attention heads, which share the units equally.", least=1)
    hidden: int = option(256, "Size of the feed-forward layer.", least=1)
    activation: Literal["gelu", "gelu_tanh", "relu"] = option("gelu", "That layer's function.")
    positions: int = option(512, "Positions that have a vector, or the farthest distance.", least=4)
    distances: int = option(0, "Vectors of distance each way, as in DeBERTa; 0 uses positions.")
    segments: int = option(2, "Vectors that tell a pair's texts apart.", most=2)
    epsilon: float = option(1e-12, "Added to the variance in layer normalisation.")
    dropout: float = option(0.0, "Dropout on each layer's outputs.", below=1)
    tune_vectors: bool = option(True, "Train the pieces' vectors. A checkpoint's stay fixed.")
    frozen_layers: int = option(0, "Lowest layers that stay fixed, with all below them, for speed.")


def _start() -> keras.Initializer:
    return keras.initializers.RandomNormal(stddev=0.02)


class Projection(Layer):
    """A dense layer."""

    def __init__(self, inputs: int, outputs: int, activation: str = "linear") -> None:
        super().__init__()
        self.activation = activation
        self.kernel = self.add_weight(shape=(inputs, outputs), initializer=_start(), name="kernel")
        self.bias = self.add_weight(shape=(outputs,), initializer="zeros", name="bias")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return project(x, self.kernel, self.bias, self.activation)


class Norm(Layer):
    """Layer normalisation."""

    def __init__(self, options: EncoderOptions) -> None:
        super().__init__()
        self.epsilon = options.epsilon
        self.gamma = self.add_weight(shape=(options.units,), initializer="ones", name="gamma")
        self.beta = self.add_weight(shape=(options.units,), initializer="zeros", name="beta")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return layer_norm(x, self.gamma, self.beta, self.epsilon)


class Table(Layer):
    """A vector for each id."""

    def __init__(self, rows: int, units: int, trainable: bool = True) -> None:
        super().__init__()
        start = _start() if trainable else "zeros"
        self.vectors = self.add_weight(
            shape=(rows, units),
            initializer=start,
            name="vectors",
            trainable=trainable,
            autocast=False,
        )

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.gather(self.vectors.value, ids), self.compute_dtype)


class Distances(Layer):
    """DeBERTa's p_δ. Near distances have a vector each, and far ones share, by their logarithm."""

    def __init__(self, options: EncoderOptions) -> None:
        super().__init__()
        self.table, self.norm = Table(2 * options.distances, options.units), Norm(options)
        self.farthest, near = options.positions, options.distances // 2
        delta = np.arange(-self.farthest, self.farthest + 1)
        ratio = np.log(np.maximum(abs(delta), near) / near) / np.log((self.farthest - 1) / near)
        buckets = np.sign(delta) * (np.minimum(abs(delta), near) + np.ceil(ratio * (near - 1)))
        self.rows = np.clip(buckets + options.distances, 0, 2 * options.distances - 1)

    def call(self, length: tf.Tensor) -> tf.Tensor:
        """Returns the vectors of the distances from −length to length, which are all it meets."""
        delta = tf.clip_by_value(tf.range(-length, length + 1), -self.farthest, self.farthest)
        return self.norm(self.table(tf.gather(self.rows.astype(np.int32), delta + self.farthest)))


class SelfAttention(Layer):
    """Returns softmax(s / √d) v for `(rows, units)` states, all heads side by side."""

    def __init__(self, options: EncoderOptions) -> None:
        super().__init__()
        self.heads, self.size = options.heads, options.units // options.heads
        self.qkv = Projection(options.units, 3 * options.units)

    def call(self, x: tf.Tensor, packing: Packing, distances: tf.Tensor | None) -> tf.Tensor:
        q, k, v = tf.unstack(packing.split(tf.reshape(self.qkv(x), self._parts)))
        scores, terms = tf.matmul(q, k, transpose_b=True), 1
        if distances is not None:
            projected = tf.reshape(self.qkv(distances), self._parts)
            p_q, p_k, _ = tf.split(tf.transpose(projected, [1, 0, 2]), 3)
            scores += by_distance(q, tf.reverse(p_k, [1]))
            scores += tf.transpose(by_distance(k, p_q), [0, 1, 3, 2])
            terms = 3
        scores = scores * (1 / math.sqrt(terms * self.size)) + tf.cast(packing.mask, x.dtype)
        return tf.reshape(packing.merge(tf.nn.softmax(scores) @ v), [-1, self.heads * self.size])

    @property
    def _parts(self) -> list[int]:
        return [-1, 3 * self.heads, self.size]


class TransformerLayer(Layer):
    def __init__(self, options: EncoderOptions) -> None:
        super().__init__()
        self.attention = SelfAttention(options)
        self.attended, self.attended_norm = Projection(options.units, options.units), Norm(options)
        self.expand = Projection(options.units, options.hidden, options.activation)
        self.reduce, self.reduce_norm = Projection(options.hidden, options.units), Norm(options)
        self.dropout = keras.layers.Dropout(options.dropout)

    def call(
        self,
        x: tf.Tensor,
        packing: Packing,
        distances: tf.Tensor | None,
        wanted: tf.Tensor | None = None,
        training: bool = False,
    ) -> tf.Tensor:
        """Returns the next states: all of them, or only the `wanted` rows."""
        context = self.attention(x, packing, distances)
        if wanted is not None:
            x, context = tf.gather(x, wanted), tf.gather(context, wanted)
        a = self.attended_norm(x + self.dropout(self.attended(context), training=training))
        return self.reduce_norm(a + self.dropout(self.reduce(self.expand(a)), training=training))


class Encoder(Layer):
    """Reads sequences of piece ids. No sequence affects another.

    Call arguments:
        ids: The pieces, special ones included.
        segments: `(tokens,)`, 0 or 1.
        first_only: Return each sequence's first state alone, which spares most of the last layer.

    Returns:
        `(tokens, units)`, or `(sequences, units)`.
    """

    def __init__(self, options: EncoderOptions, pieces: int) -> None:
        super().__init__()
        self.heads = options.heads
        self.pieces = Table(pieces, options.units, options.tune_vectors)
        self.distances = Distances(options) if options.distances else None
        self.positions = None if options.distances else Table(options.positions, options.units)
        self.segments = Table(options.segments, options.units) if options.segments else None
        self.norm = Norm(options)
        self.stack = [TransformerLayer(options) for _ in range(options.layers)]
        if options.frozen_layers:
            below = self.pieces, self.distances, self.positions, self.segments, self.norm
            for layer in filter(None, [*below, *self.stack[: options.frozen_layers]]):
                layer.trainable = False

    def call(
        self, ids: Sequences, segments: tf.Tensor, *, first_only: bool, training: bool = False
    ) -> tf.Tensor:
        packing = Packing.of(ids, self.heads)
        x = self.pieces(packing.filled(ids.values))
        if self.positions is not None:
            x += self.positions(packing.filled(ids.positions))
        if self.segments is not None:
            x += self.segments(packing.filled(segments) % self.segments.vectors.shape[0])
        x = self.norm(x)
        distances = None if self.distances is None else self.distances(packing.length)
        for layer in self.stack:
            wanted = ids.starts if first_only and layer is self.stack[-1] else None
            x = layer(x, packing, distances, wanted, training=training)
        return x if first_only else tf.slice(x, [0, 0], [tf.size(ids.values), -1])
