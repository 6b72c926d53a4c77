"""Examples to training batches with tf.data: tokenise once, then shuffle, batch and prefetch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rtezoo.data.examples import Examples
from rtezoo.layers.sequences import Pairs, Sequences
from rtezoo.threads import LANES, untuned

_TEXTS_AT_ONCE = 4096
_BATCHES_SORTED_TOGETHER = 32
_SMALLEST_AUTOMATIC_BATCH = 8


class Batch(NamedTuple):
    """A part of a step. `size` counts the units of the whole step."""

    pairs: Pairs
    targets: tf.Tensor
    size: tf.Tensor


class Batches:
    """The training pairs as word ids, from which each epoch's batches are cut.

    Attributes:
        size: How many units an epoch deals out. Here a unit is a pair.
        pairs: How many pairs the latest epoch holds.

    Args:
        examples: The pairs.
        word_ids: Turns a string tensor into `Sequences` of ids.
        batch_size: Units per step, over all replicas.
        min_steps: Small data gets smaller batches, for this many steps an epoch.
        seed: With an epoch's number, decides its order.
        bucket: Put pairs of like length together, for a network that pads.
    """

    def __init__(
        self,
        examples: Examples,
        word_ids: Callable[[tf.Tensor], Sequences],
        *,
        batch_size: int,
        seed: int,
        min_steps: int = 0,
        bucket: bool = False,
    ) -> None:
        self._most, self._min_steps, self.seed, self.bucket = batch_size, min_steps, seed, bucket
        self.size = self.pairs = len(examples)
        texts = tf.data.Dataset.from_tensor_slices(tf.constant(examples.texts, tf.string))
        chunks = untuned(texts.batch(_TEXTS_AT_ONCE).map(word_ids, num_parallel_calls=LANES))
        with tf.device("CPU"):
            self._ids = Sequences(*(tf.concat(part, 0) for part in zip(*chunks, strict=True)))
            self._starts = self._ids.starts
            self._rows = tf.constant(
                np.column_stack([examples.first, examples.second, examples.targets])
            )

    @property
    def batch_size(self) -> int:
        enough_steps = max(_SMALLEST_AUTOMATIC_BATCH, self.size // max(self._min_steps, 1))
        return min(self._most, enough_steps) if self._min_steps else self._most

    @property
    def steps(self) -> int:
        return -(-self.size // self.batch_size)

    def epoch(
        self, number: int, lanes: int = 1, replicas: range = range(1), of: int = 1
    ) -> tf.data.Dataset:
        """Returns an element for each step and each of `replicas`, out of `of` replicas in all.

        An element is a tuple of `lanes` batches. Every unit is in exactly one batch, and a batch
        of the last, short step may be empty.
        """
        order, batch = tf.constant(self.order(number)), self._cutter(number)

        def cut(count: tf.Tensor) -> tuple[Batch, ...]:
            step, replica = count // len(replicas), replicas.start + count % len(replicas)
            rows = order[step * self.batch_size : (step + 1) * self.batch_size]
            mine = rows[replica::of]
            return tuple(batch(mine[lane::lanes], tf.size(rows)) for lane in range(lanes))

        return untuned(tf.data.Dataset.range(self.steps * len(replicas)).map(cut).prefetch(8))

    def _cutter(self, number: int) -> Callable[[tf.Tensor, tf.Tensor], Batch]:
        """Returns a function from some units of epoch `number` to their batch."""
        return lambda units, size: self._batch(tf.gather(self._rows, units), size)

    def _batch(self, rows: tf.Tensor, size: tf.Tensor) -> Batch:
        first, second, targets = tf.unstack(rows, 3, axis=1)
        distinct, index = tf.unique(tf.concat([first, second], 0))
        lengths = tf.gather(self._ids.lengths, distinct)
        sentences = self._ids.spans(tf.gather(self._starts, distinct), lengths)
        return Batch(Pairs(sentences, *tf.split(index, 2)), targets, size)

    def order(self, number: int) -> np.ndarray:
        """Returns the units' numbers as epoch `number` reads them."""
        random = np.random.default_rng([self.seed, number])
        order = random.permutation(self.size)
        if self.bucket:
            lengths = self._ids.lengths.numpy()[self._rows.numpy()[:, :2]].max(axis=1)
            window = np.arange(self.size) // (self.batch_size * _BATCHES_SORTED_TOGETHER)
            order = order[np.lexsort((lengths[order], window))]
            whole = self.size - self.size % self.batch_size
            order[:whole] = random.permutation(order[:whole].reshape(-1, self.batch_size)).ravel()
        return order
