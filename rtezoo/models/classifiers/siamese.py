"""Siamese models: one encoder makes a vector of each sentence, and a head compares the two."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import keras
import tensorflow as tf

from rtezoo.config import option
from rtezoo.costs import Cost, Costs
from rtezoo.evidence import Evidence
from rtezoo.layers.base import Layer, dense
from rtezoo.layers.pooling import Pool
from rtezoo.layers.recurrent import Bidirectional
from rtezoo.models.base import Spec
from rtezoo.models.words import WordModel, WordOptions
from rtezoo.ops.sequences import Pairs, Words

_WIDE = 1024  # Units at which the recurrent matrices outgrow a processor's cache.


@dataclass(frozen=True)
class SiameseOptions(WordOptions):
    units: int = option(300, "Size of the encoder's state, per direction.", least=1)
    hidden: int = option(512, "Size of the classifier's hidden layer.", least=1)
    activation: Literal["linear", "tanh", "relu"] = option("linear", "The hidden layer's.")
    match_dropout: float = option(0.0, "Dropout on the classifier's input.", below=1)
    dropout: float = option(0.0, "Dropout on the classifier's hidden layer.", below=1)


class Encoder(Layer):
    """A reader of words, then a pooling of its states: `Words` -> `(sentences, width)`."""

    def __init__(self, reader: keras.Layer, pool: keras.Layer) -> None:
        super().__init__()
        self.reader, self.pool, self.width = reader, pool, pool.width
        if isinstance(reader, Bidirectional) and reader.forward.width >= _WIDE:
            self.parallel_batches = 1  # Its directions run side by side, each on its own matrix.

    def call(self, words: Words, training: bool = False) -> tf.Tensor:
        return self.pool(self.reader(words, training=training))

    def shares(self, words: Words) -> tf.Tensor | None:
        return self.pool.shares(self.reader(words)) if isinstance(self.pool, Pool) else None


class SiameseModel(WordModel):
    """logits = W_2 dropout(activation(W_1 match(u, v) + b_1)) + b_2.

    A subclass supplies `make_encoder`.
    """

    Options = SiameseOptions
    encodes_apart = True

    def __init__(self, options: SiameseOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.encoder = self.make_encoder(options)
        self.parallel_batches = getattr(self.encoder, "parallel_batches", self.parallel_batches)
        self.match_dropout = keras.layers.Dropout(options.match_dropout)
        self.hidden = dense(4 * self.encoder.width, options.hidden, options.activation)
        self.dropout = keras.layers.Dropout(options.dropout)
        self.classifier = dense(options.hidden, len(spec.labels))

    @property
    def costs(self) -> Costs:
        vector, width = self.options.vector_size, self.encoder.width
        return Costs(Cost(12 * vector + 36 * width), Cost(32 * vector + 100 * width))

    def make_encoder(self, options: Any) -> keras.Layer:
        """Returns a layer from `Words` to one vector per sentence, whose size is its `width`."""
        raise NotImplementedError

    def match(self, u: tf.Tensor, v: tf.Tensor) -> list[tf.Tensor]:
        """Returns the four vectors that the classifier reads."""
        return [u, v, tf.abs(u - v), u * v]

    def network(self, batch: Pairs, training: bool = False) -> tf.Tensor:
        words = self.embedding(batch.sentences, training=training)
        u, v = batch.sides(self.encoder(words, training=training))
        match = self.match_dropout(tf.concat(self.match(u, v), axis=1), training=training)
        return self.classifier(self.dropout(self.hidden(match), training=training))

    def evidence(self, batch: Pairs, tokens: Sequence[list[str]], label: int) -> Evidence | None:
        if not hasattr(self.encoder, "shares"):
            return None
        sides = [self.encoder.shares(self.embedding(side)) for side in batch.sides()]
        if sides[0] is None:
            return None
        first, second = (side.numpy().tolist() for side in sides)
        return Evidence("Each word's share of its sentence's vector", first, second)

    def embed(self, texts: tf.Tensor) -> tf.Tensor:
        return self.encoder(self.embedding(self.preprocessor.ids(texts)))
