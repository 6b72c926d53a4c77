"""Each text through one transformer by itself, as in Sentence-BERT (Reimers and Gurevych 2019).

u     = pool(encoder([CLS] question [SEP])),  and v likewise of the answer
score = cos(u, v)
"""

from dataclasses import dataclass
from typing import Literal

import tensorflow as tf

from rtezoo.config import option
from rtezoo.layers import pooling
from rtezoo.models.scoring import RankerOutput, ScoringModel
from rtezoo.models.transformers.base import TransformerModel, TransformerOptions
from rtezoo.ops.sequences import Pairs, Sequences


@dataclass(frozen=True)
class BiEncoderOptions(TransformerOptions):
    pooling: Literal["mean", "cls", "max"] = option("mean", "How states become one vector.")
    normalize: bool = option(True, "Give each vector length 1.")
    similarity: Literal["cosine", "dot"] = option("cosine", "The score of two vectors.")


class BiEncoder(ScoringModel, TransformerModel):
    Options = BiEncoderOptions
    joins, encodes_apart = False, True

    def encode(self, texts: Sequences, training: bool = False) -> tf.Tensor:
        ids, segments = self.preprocessor.wrapped(texts)
        kind = self.options.pooling
        states = self.encoder(ids, segments, first_only=kind == "cls", training=training)
        vectors = tf.cast(states, tf.float32)
        if kind != "cls":
            vectors = (pooling.mean if kind == "mean" else pooling.maximum)(ids.like(vectors))
        return tf.math.l2_normalize(vectors, 1) if self.options.normalize else vectors

    def embed(self, texts: tf.Tensor) -> tf.Tensor:
        batch = self.preprocess(texts, texts)
        return tf.gather(self.encode(batch.sentences), batch.first)

    def pair_vectors(self, batch: Pairs, training: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns each pair's two vectors, whose dot product is its score."""
        vectors = self.encode(batch.sentences, training)
        if self.options.similarity == "cosine":
            vectors = tf.math.l2_normalize(vectors, 1)
        return tf.gather(vectors, batch.first), tf.gather(vectors, batch.second)

    def read(self, batch: Pairs, training: bool = False) -> RankerOutput:
        u, v = self.pair_vectors(batch, training)
        return RankerOutput(tf.reduce_sum(u * v, axis=1)[None])
