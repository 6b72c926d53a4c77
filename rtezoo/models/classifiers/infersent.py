"""The seven sentence encoders of Conneau et al. (2017), arXiv 1705.02364.

All are compared as [u; v; |u−v|; u⊙v].
"""

import tensorflow as tf

from rtezoo.layers import pooling
from rtezoo.layers.base import Layer
from rtezoo.layers.convolution import Convolution, maxima, stacked
from rtezoo.layers.recurrent import GRU, LSTM, Bidirectional
from rtezoo.models.classifiers.siamese import Encoder, SiameseModel, SiameseOptions
from rtezoo.ops.sequences import Words

VIEWS = LEVELS = 4


class LSTMLast(SiameseModel):
    def make_encoder(self, options: SiameseOptions) -> Encoder:
        lstm = LSTM(options.vector_size, options.units)
        return Encoder(lstm, pooling.LastPool(lstm.width))


class GRULast(SiameseModel):
    def make_encoder(self, options: SiameseOptions) -> Encoder:
        gru = GRU(options.vector_size, options.units)
        return Encoder(gru, pooling.LastPool(gru.width))


class BiGRULast(SiameseModel):
    def make_encoder(self, options: SiameseOptions) -> Encoder:
        bigru = Bidirectional(GRU, options.vector_size, options.units)
        return Encoder(bigru, pooling.EndsPool(bigru.width))


class BiLSTMMean(SiameseModel):
    def make_encoder(self, options: SiameseOptions) -> Encoder:
        bilstm = Bidirectional(LSTM, options.vector_size, options.units)
        return Encoder(bilstm, pooling.MeanPool(bilstm.width))


class BiLSTMMax(SiameseModel):
    def make_encoder(self, options: SiameseOptions) -> Encoder:
        bilstm = Bidirectional(LSTM, options.vector_size, options.units)
        return Encoder(bilstm, pooling.MaxPool(bilstm.width))


class SelfAttentive(SiameseModel):
    def make_encoder(self, options: SiameseOptions) -> Encoder:
        bilstm = Bidirectional(LSTM, options.vector_size, options.units)
        return Encoder(bilstm, pooling.ViewsPool(bilstm.width, VIEWS))


class HConvNet(SiameseModel):
    def make_encoder(self, options: SiameseOptions) -> Layer:
        return HierarchicalConvolutions(options.vector_size, options.units)


class HierarchicalConvolutions(Layer):
    """zˡ = ReLU(Conv1D(zˡ⁻¹)); the vector joins max_t zˡ_t of every level."""

    def __init__(self, inputs: int, filters: int) -> None:
        super().__init__()
        self.width = LEVELS * filters
        self.levels = [Convolution(filters if n else inputs, filters) for n in range(LEVELS)]

    def call(self, words: Words, training: bool = False) -> tf.Tensor:
        z = self.levels[0](words)
        return tf.concat([pooling.maximum(z), *maxima(self.levels[1:], z, training)], axis=1)

    def shares(self, words: Words) -> tf.Tensor:
        z = self.levels[0](words)
        return tf.add_n([*map(pooling.argmax_shares, (z, *stacked(self.levels[1:], z)))]) / LEVELS
