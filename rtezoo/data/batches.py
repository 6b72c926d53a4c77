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


class Batch(NamedTuple):
    """A part of a step. `size` counts the pairs of the whole step."""

    pairs: Pairs
    targets: tf.Tensor
    size: tf.Tensor


class Batches:
    """The training pairs as word ids, from which each epoch's batches are cut.

    Args:
        examples: The pairs.
        word_ids: Turns a string tensor into `Sequences` of ids.
        batch_size: Pairs per step, over all replicas.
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
        bucket: bool = False,
    ) -> None:
        self.batch_size, self.seed, self.bucket = batch_size, seed, bucket
        self.size = len(examples)
        self.steps = -(-self.size // batch_size)
        texts = tf.data.Dataset.from_tensor_slices(tf.constant(examples.texts, tf.string))
        chunks = untuned(texts.batch(_TEXTS_AT_ONCE).map(word_ids, num_parallel_calls=LANES))
        with tf.device("CPU"):
            self._ids = Sequences(*(tf.concat(part, 0) for part in zip(*chunks, strict=True)))
            self._starts = self._ids.starts
            self._sentences = tf.constant(np.stack([examples.first, examples.second]))
            self._targets = tf.constant(examples.targets)

    def epoch(
        self, number: int, lanes: int = 1, replicas: range = range(1), of: int = 1
    ) -> tf.data.Dataset:
        """Returns an element for each step and each of `replicas`, out of `of` replicas in all.

        An element is a tuple of `lanes` batches. Every pair is in exactly one batch, and a batch
        of the last, short step may be empty.
        """
        order = tf.constant(self.order(number))

        def cut(count: tf.Tensor) -> tuple[Batch, ...]:
            step, replica = count // len(replicas), replicas.start + count % len(replicas)
            rows = order[step * self.batch_size : (step + 1) * self.batch_size]
            mine = rows[replica::of]
            return tuple(self._batch(mine[lane::lanes], tf.size(rows)) for lane in range(lanes))

        return untuned(tf.data.Dataset.range(self.steps * len(replicas)).map(cut).prefetch(8))

    def _batch(self, rows: tf.Tensor, size: tf.Tensor) -> Batch:
        distinct, index = tf.unique(tf.reshape(tf.gather(self._sentences, rows, axis=1), [-1]))
        lengths = tf.gather(self._ids.lengths, distinct)
        sentences = self._ids.spans(tf.gather(self._starts, distinct), lengths)
        return Batch(Pairs(sentences, *tf.split(index, 2)), tf.gather(self._targets, rows), size)

    def order(self, number: int) -> np.ndarray:
        """Returns the pairs' numbers as epoch `number` reads them."""
        random = np.random.default_rng([self.seed, number])
        order = random.permutation(self.size)
        if self.bucket:
            lengths = self._ids.lengths.numpy()[self._sentences.numpy()].max(axis=0)
            window = np.arange(self.size) // (self.batch_size * _BATCHES_SORTED_TOGETHER)
            order = order[np.lexsort((lengths[order], window))]
            whole = self.size - self.size % self.batch_size
            order[:whole] = random.permutation(order[:whole].reshape(-1, self.batch_size)).ravel()
        return order
