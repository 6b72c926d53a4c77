"""LSTM and GRU layers with two ways to run on one set of weights.

On a CPU they use the packed scan. On a GPU they pad the batch and call the Keras layer that owns
the weights, which hands the work to cuDNN.
"""

import abc
from typing import Any

import keras
import tensorflow as tf

from rtezoo.layers.base import Layer
from rtezoo.ops.cells import GRUCell, Kernel, LSTMCell
from rtezoo.ops.loops import Tensors
from rtezoo.ops.paths import current_path
from rtezoo.ops.products import affine
from rtezoo.ops.scan import Cell, Packing, scan
from rtezoo.ops.sequences import Sequences, Words

_FAR_LONGER = 4  # Times the batch's mean length.


class Recurrent(Layer, abc.ABC):
    """Reads each sentence in one direction.

    Call arguments:
        words: The sentences, `inputs` wide.

    Returns:
        The state at each token, `units` wide.
    """

    keras_class: type[keras.layers.RNN]

    def __init__(self, inputs: int, units: int, reverse: bool = False) -> None:
        super().__init__()
        self.width, self.reverse = units, reverse
        # An orthogonal start costs a QR decomposition: many seconds at 2,048 units.
        self.rnn = self.keras_class(
            units, return_sequences=True, return_state=True, recurrent_initializer="glorot_uniform"
        )
        self.rnn.supports_masking = True  # It does, though Keras warns that it may not.
        self.rnn.build((None, None, inputs))

    @abc.abstractmethod
    def _cell(self, kernel: Kernel, bias: tf.Tensor) -> tuple[Cell, tf.Tensor]:
        """Returns the cell for Keras's recurrent weights, and the bias of its inputs."""

    def call(self, words: Words, training: bool = False) -> Sequences:
        return self.read(words, training=training)[0]

    def read(
        self,
        words: Words,
        initial: Tensors | None = None,
        *,
        final: bool = False,
        training: bool = False,
    ) -> tuple[Sequences, Tensors]:
        """Returns the states from `initial` on and, if `final`, the whole state at the end."""
        if initial is None:
            shared = not training and current_path() != "keras"
            rows = 1 if shared else tf.size(words.tokens.lengths)
            zeros = tf.zeros([rows, self.width], self.compute_dtype)
            initial = [zeros] * len(self.rnn.state_size)
        if current_path() == "keras":
            return self._read_padded(words, initial)
        own = self.rnn.cell
        cell, bias = self._cell(Kernel(own.recurrent_kernel), tf.convert_to_tensor(own.bias))
        parts = scan(
            cell,
            words.like(affine(words.table, own.kernel, bias)),
            Packing.of(words.tokens, self.reverse),
            initial,
            emit=len(initial) if final else 1,
            training=training,
        )
        ends = [part.first() if self.reverse else part.last() for part in parts] if final else []
        return parts[0], ends

    def _read_padded(self, words: Words, initial: Tensors) -> tuple[Sequences, Tensors]:
        """Pads any far longer sentences apart, so that one cannot multiply the batch's memory."""
        # cuDNN wants padding on the right, so a backward pass reads reversed sentences forwards.
        tokens = words.tokens.reversed() if self.reverse else words.tokens
        count = tf.size(tokens.lengths)
        is_long = tokens.lengths * count > _FAR_LONGER * tf.size(tokens.values)
        groups = tf.dynamic_partition(tf.range(count), tf.cast(is_long, tf.int32), 2)
        (usual, usual_ends), (long, long_ends) = (
            self._read_group(
                Words(words.table, tokens.take(rows)).expanded(),
                [tf.gather(part, rows) for part in initial],
            )
            for rows in groups
        )
        place = tf.math.invert_permutation(tf.concat(groups, 0))
        states = usual.then(long).take(place)
        ends = [tf.gather(tf.concat(p, 0), place) for p in zip(usual_ends, long_ends, strict=True)]
        return states.reversed() if self.reverse else states, ends

    def _read_group(self, vectors: Sequences, initial: Tensors) -> tuple[Sequences, Tensors]:
        """Adds a sentence of one zero vector, since cuDNN takes no empty batch."""
        values, *initial = (tf.pad(part, [[0, 1], [0, 0]]) for part in (vectors.values, *initial))
        padded, mask = Sequences(values, tf.concat([vectors.lengths, [1]], 0)).padded()
        outputs, *ends = self.rnn(padded, initial_state=initial, mask=mask)
        return vectors.like(tf.boolean_mask(outputs, mask)[:-1]), [end[:-1] for end in ends]


class LSTM(Recurrent):
    keras_class = keras.layers.LSTM

    def _cell(self, kernel: Kernel, bias: tf.Tensor) -> tuple[Cell, tf.Tensor]:
        return LSTMCell(kernel), bias


class GRU(Recurrent):
    keras_class = keras.layers.GRU

    def _cell(self, kernel: Kernel, bias: tf.Tensor) -> tuple[Cell, tf.Tensor]:
        gates, candidate = tf.split(bias[1], [2 * self.width, self.width])
        return GRUCell(kernel, candidate), bias[0] + tf.pad(gates, [[0, self.width]])


class Bidirectional(Layer):
    """Joins a forward and a backward reading: each state is `2 * units` wide."""

    def __init__(self, kind: Any, inputs: int, units: int) -> None:
        super().__init__()
        self.width = 2 * units
        self.forward = kind(inputs, units)
        self.backward = kind(inputs, units, reverse=True)

    @property
    def directions(self) -> tuple[Any, Any]:
        return self.forward, self.backward

    def call(self, words: Any, training: bool = False) -> Sequences:
        states = [direction(words, training=training).values for direction in self.directions]
        return words.tokens.like(tf.concat(states, axis=1))
