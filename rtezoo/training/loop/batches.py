"""Examples to training batches with tf.data: tokenise once, then shuffle, batch and prefetch."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from rtezoo.data.examples import Examples
from rtezoo.ops.devices import untuned
from rtezoo.ops.sequences import Pairs, Sequences
from rtezoo.tasks.objective import Batch
from rtezoo.tasks.sampling import FIRST, SECOND, Sampler
from rtezoo.text.vocabulary import in_chunks

_BATCHES_SORTED_TOGETHER = 32
_SMALLEST_AUTOMATIC_BATCH = 8


class Batches:
    """The training pairs as word ids, from which each epoch's batches are cut.

    Attributes:
        size: How many units an epoch deals out.
        pairs: How many pairs the latest epoch holds.
        lengths: The tokens of each of the examples' texts.

    Args:
        examples: The pairs.
        sampler: Gives each epoch's units.
        word_ids: Turns a string tensor into `Sequences` of ids.
        batch_size: Units per step, over all replicas.
        min_steps: Small data gets smaller batches, for this many steps an epoch.
        seed: With an epoch's number, decides its order.
        bucket: Put pairs of like length together, for a network that pads.
    """

    def __init__(
        self,
        examples: Examples,
        sampler: Sampler,
        word_ids: Callable[[tf.Tensor], Sequences],
        *,
        batch_size: int,
        seed: int,
        min_steps: int = 0,
        bucket: bool = False,
    ) -> None:
        self._most, self._min_steps, self.seed, self.bucket = batch_size, min_steps, seed, bucket
        self.sampler, self.size, self.pairs = sampler, sampler.size, len(examples)
        with tf.device("CPU"):
            chunks = in_chunks(word_ids, examples.texts)
            self._ids = Sequences(*(tf.concat(part, 0) for part in zip(*chunks, strict=True)))
            self._starts, self.lengths = self._ids.starts, self._ids.lengths.numpy()
            answers = np.zeros((len(examples), 0)) if examples.teacher is None else examples.teacher
            self._teacher = tf.pad(
                tf.constant(answers, tf.float32), [[1, 0], [0, 0]], "CONSTANT", np.nan
            )

    @property
    def batch_size(self) -> int:
        enough_steps = max(_SMALLEST_AUTOMATIC_BATCH, self.size // max(self._min_steps, 1))
        return min(self._most, enough_steps) if self._min_steps else self._most

    @property
    def steps(self) -> int:
        return -(-self.size // self.batch_size)

    def epoch(
        self,
        number: int,
        parallel_batches: int = 1,
        replicas: range = range(1),
        of: int = 1,
        start: int = 0,
    ) -> tf.data.Dataset:
        """Returns an element for each step from `start` and each of `replicas`, of `of` in all.

        An element holds `parallel_batches` batches. Every unit is in exactly one, and a batch
        of the last, short step may be empty.
        """
        rows, sizes = self.sampler.units(number)
        order = self.order(number, rows, sizes)
        self.pairs = len(rows)
        self._latest = rows, (sizes.cumsum() - sizes)[order], sizes[order]
        with tf.device("CPU"):
            rows, starts, sizes = (tf.constant(part, tf.int32) for part in self._latest)
            units = Sequences(rows, sizes)

        @tf.autograph.experimental.do_not_convert
        def cut(count: tf.Tensor) -> tuple[Batch, ...]:
            count = tf.cast(count, tf.int32)
            step, replica = count // len(replicas), replicas.start + count % len(replicas)
            return self._cut(units, starts, step, replica, of, parallel_batches)

        counts = tf.data.Dataset.range(start * len(replicas), self.steps * len(replicas))
        return untuned(counts.map(cut).prefetch(8))

    def units(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the rows of a step of the latest epoch, and how many each of its units has."""
        rows, starts, sizes = self._latest
        chosen = slice(step * self.batch_size, (step + 1) * self.batch_size)
        starts, sizes = starts[chosen], sizes[chosen]
        return rows[(starts + sizes - sizes.cumsum()).repeat(sizes) + np.arange(sizes.sum())], sizes

    def tokens(self, rows: np.ndarray | None = None) -> int:
        """Counts the tokens of these rows or, by default, of the latest epoch."""
        rows = self._latest[0] if rows is None else rows
        return int(self.lengths[rows[:, [FIRST, SECOND]]].sum())

    def of_rows(self, rows: np.ndarray, units: int) -> Batch:
        """Returns the rows of a whole step as one batch."""
        with tf.device("CPU"):
            return self._batch(tf.constant(rows, tf.int32), tf.constant(units))

    def ids(self, texts: np.ndarray | tf.Tensor) -> Sequences:
        """Returns the word ids of the examples' texts with these numbers."""
        return _take(self._ids, self._starts, texts)

    @tf.function(autograph=False, reduce_retracing=True)
    def _cut(
        self,
        units: Sequences,
        starts: tf.Tensor,
        step: tf.Tensor,
        replica: tf.Tensor,
        of: int,
        parallel_batches: int,
    ) -> tuple[Batch, ...]:
        first = step * self.batch_size
        chosen = tf.range(first, tf.minimum(first + self.batch_size, self.size))
        parts = (chosen[replica::of][lane::parallel_batches] for lane in range(parallel_batches))
        return tuple(self._batch(_take(units, starts, p).values, tf.size(chosen)) for p in parts)

    def _batch(self, rows: tf.Tensor, size: tf.Tensor) -> Batch:
        first, second, targets, numbers = tf.unstack(rows, 4, axis=1)
        distinct, index = tf.unique(tf.concat([first, second], 0))
        pairs = Pairs(self.ids(distinct), *tf.split(index, 2))
        return Batch(pairs, targets, size, tf.gather(self._teacher, numbers))

    def order(self, number: int, rows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Returns the units' numbers as epoch `number` reads them."""
        random = np.random.default_rng([self.seed, number])
        order = random.permutation(self.size)
        if self.bucket:
            lengths = self.lengths[rows[:, [FIRST, SECOND]]].sum(axis=1)
            lengths = np.maximum.reduceat(lengths, sizes.cumsum() - sizes)
            window = np.arange(self.size) // (self.batch_size * _BATCHES_SORTED_TOGETHER)
            order = order[np.lexsort((lengths[order], window))]
            whole = self.size - self.size % self.batch_size
            order[:whole] = random.permutation(order[:whole].reshape(-1, self.batch_size)).ravel()
        return order


def _take(whole: Sequences, starts: tf.Tensor, rows: tf.Tensor) -> Sequences:
    """`whole.take(rows)`, without summing all its lengths anew."""
    return whole.spans(tf.gather(starts, rows), tf.gather(whole.lengths, rows))
