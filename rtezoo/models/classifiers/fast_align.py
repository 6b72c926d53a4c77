"""rtezoo's own model: align the two sentences, and read what each has that the other lacks.

After ESIM (Chen et al. 2017) and RE2 (Yang et al. 2019). For each token i of either sentence:

    y_i = BiLSTM(x)_i + W_x x_i
    a_i = Σ_j softmax_j(τ y_iᵀy_j) y_j                j runs over the other sentence
    m_i = relu(W_y y_i + W_d (y_i − a_i) + W_p (y_i ⊙ a_i) + b_f)      f: the other has this word
    u, v = max_i composer(m)_i                        a BiLSTM or a convolution, on each sentence
    out = W relu(W_h [u; v; |u − v|; u ⊙ v] + b_h) + b

That is one tower. Several learn apart, on the same word vectors, and their outputs are averaged.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import keras
import tensorflow as tf

from rtezoo.config import option
from rtezoo.costs import Cost, Costs
from rtezoo.evidence import Evidence, aligned
from rtezoo.layers.base import Layer, dense
from rtezoo.layers.convolution import Convolution, max_pooled
from rtezoo.layers.recurrent import LSTM, Bidirectional
from rtezoo.models.base import Spec
from rtezoo.models.words import WordModel, WordOptions
from rtezoo.ops.alignment import align
from rtezoo.ops.sequences import Pairs, Sequences, Words


@dataclass(frozen=True)
class AlignOptions(WordOptions):
    units: int = option(128, "Size of the LSTM's state, per direction.", least=1)
    fused: int = option(128, "Size of a token's comparison with the other sentence.", least=1)
    composer: Literal["convolution", "lstm"] = option(
        "convolution", "What reads those comparisons: the faster, or the more accurate."
    )
    filters: int = option(256, "Size of the composer's output.", least=2)
    hidden: int = option(300, "Size of the last hidden layer.", least=1)
    towers: int = option(1, "Networks that learn apart, and whose outputs are averaged.", least=1)
    dropout: float = option(0.0, "Dropout before and after the last hidden layer.", below=1)


class Tower(Layer):
    """From the word vectors of a batch's sentences to each pair's last hidden layer."""

    def __init__(self, options: AlignOptions) -> None:
        super().__init__()
        width, normal = 2 * options.units, keras.initializers.RandomNormal
        self.lstm = Bidirectional(LSTM, options.vector_size, options.units)
        self.w_x = dense(options.vector_size, width, bias=False, start=normal(0, 0.03))
        self.log_tau = self.add_weight((), keras.initializers.Constant(-0.7), name="log_tau")
        self.w_y, self.w_d, self.w_p = (dense(width, options.fused, bias=False) for _ in range(3))
        self.b_f = self.add_weight((2, options.fused), normal(0, 0.2), name="b_f")
        self.composer = (
            Convolution(options.fused, options.filters)
            if options.composer == "convolution"
            else Bidirectional(LSTM, options.fused, options.filters // 2)
        )
        self.hidden = dense(4 * self.composer.width, options.hidden, "relu")
        self.dropout = keras.layers.Dropout(options.dropout)

    def call(self, x: Words, batch: Pairs, training: bool = False) -> tf.Tensor:
        y = self.encode(x, batch, training)
        a = align(y, tf.exp(self.log_tau), training)
        f = tf.cast(tf.concat(batch.shared_tokens(), 0), tf.int32)
        b_f = y.like(tf.one_hot(f, 2, dtype=self.compute_dtype) @ self.b_f)
        m = (self.w_y(y) + self.w_d(y - a) + self.w_p(y * a) + b_f).map(tf.nn.relu)
        u, v = tf.split(max_pooled(self.composer, m, training), 2)
        compared = self.dropout(tf.concat([u, v, tf.abs(u - v), u * v], 1), training=training)
        return self.dropout(self.hidden(compared), training=training)

    def encode(self, x: Words, batch: Pairs, training: bool = False) -> Sequences:
        """Returns y for every pair's first sentence, and then for every pair's second."""
        return batch.stacked(self.lstm(x, training=training) + self.w_x(x))

    def alignment(self, x: Words, batch: Pairs) -> tf.Tensor:
        """Returns, for one pair, the weights of each second token on the first sentence."""
        y = self.encode(x, batch)
        first, second = tf.split(y.values, y.lengths, num=2)
        return tf.nn.softmax(tf.exp(self.log_tau) * second @ tf.transpose(first))


class Towers(WordModel):
    """The body of `fast_align` and of `fast_align_ranker`."""

    def __init__(self, options: Any, spec: Spec) -> None:
        super().__init__(options, spec)
        self.towers = [Tower(options) for _ in range(options.towers)]

    @property
    def costs(self) -> Costs:
        vector, towers = self.options.vector_size, self.options.towers
        width = towers * (2 * self.options.units + self.options.fused + self.options.filters)
        return Costs(
            Cost(12 * vector + 14 * width, 20 * towers, cell_padding=9),
            Cost(32 * vector + 50 * width, 36 * towers, cell_padding=9),
        )

    def tower_outputs(
        self, head: keras.layers.Dense, words: Words, batch: Pairs, training: bool
    ) -> tf.Tensor:
        """Returns `(towers, pairs, outputs)`. Each tower has its own dropout and rows of `head`."""
        views = [words] + [
            self.embedding(batch.sentences, training=True) if training else words
            for _ in self.towers[1:]
        ]
        parts = zip(self.towers, views, tf.split(head.kernel, len(self.towers)), strict=True)
        outputs = [tower(view, batch, training=training) @ w for tower, view, w in parts]
        return tf.stack(outputs) + (head.bias if head.use_bias else 0)

    def alignment(self, batch: Pairs) -> list[list[float]]:
        words = self.embedding(batch.sentences)
        weights = tf.reduce_mean([tower.alignment(words, batch) for tower in self.towers], axis=0)
        return weights.numpy().tolist()


class FastAlign(Towers):
    Options = AlignOptions

    def __init__(self, options: AlignOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.classifier = dense(options.towers * options.hidden, len(spec.labels))
        if options.towers > 1:
            self.parallel_batches = 1  # The towers already run side by side.

    def member_logits(self, batch: Pairs, training: bool = False) -> tf.Tensor:
        words = self.embedding(batch.sentences, training=training)
        return self.tower_outputs(self.classifier, words, batch, training)

    def network(self, batch: Pairs, training: bool = False) -> tf.Tensor:
        return tf.reduce_mean(self.member_logits(batch, training), axis=0)

    def evidence(self, batch: Pairs, tokens: Sequence[list[str]], label: int) -> Evidence:
        return aligned(tokens[0], tokens[1], self.alignment(batch))
