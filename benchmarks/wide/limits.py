"""Bare TensorFlow ops, which show how fast anything that is built from them can be."""

import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.processes import Remote
from benchmarks.timing import seconds
from rtezoo import threads
from rtezoo.data.layouts import Pair
from rtezoo.ops.cells import Kernel, LSTMCell
from rtezoo.text.tokenizer import text_spec, tokenize


def measure(pairs: Sequence[Pair]) -> dict[str, Any]:
    ops, export = Remote(f"{__name__}:Ops"), Remote("benchmarks.peers.exported:Export")
    found: dict[str, Any] = {
        "thin": {rows: ops("product", rows, 2048, 8192) for rows in (4, 16, 64, 256, 1024)},
        "gates": {units: ops("product_share", units) for units in (96, 128, 256, 384)},
        "bare": {},
    }
    for units in (0, 128, 256):
        with tempfile.TemporaryDirectory() as folder:
            ops("save_bare", folder, units)
            export("open", Path(folder))
        passes = [export("time", [[pair] for pair in pairs]) for _ in range(3)]
        found["bare"][units] = min(passes) / len(pairs)
    ops.close()
    export.close()
    return found


class Ops:
    """Times graphs as rtezoo runs them: one in each lane, on its share of the cores."""

    def __init__(self) -> None:
        prepare_devices()

    def peak(self) -> float:
        """Returns the FLOP/s of large float32 products, with every core busy."""
        return self.product(2048, 1024, 3072)

    def product(self, rows: int, inputs: int, outputs: int) -> float:
        """Returns the FLOP/s of products in which each lane has a matrix of its own."""
        x = tf.ones([rows, inputs])
        kernels = [tf.random.normal([inputs, outputs]) for _ in range(threads.PARALLEL_BATCHES)]
        taken = _quickest(lambda: [*threads.parallel_map(functools.partial(tf.matmul, x), kernels)])
        return 2 * rows * inputs * outputs * threads.PARALLEL_BATCHES / taken

    def product_share(self, units: int) -> float:
        """Returns the share of an LSTM's step, over 1,000 sentences, that its product takes."""
        table, kernel = tf.random.normal([1500, 4 * units]), tf.random.normal([units, 4 * units])
        words, h = (
            tf.constant(np.random.default_rng(0).zipf(1.3, 1000) % 1500),
            tf.ones([1000, units]),
        )

        def step(words: tf.Tensor, h: tf.Tensor) -> Any:
            return LSTMCell(Kernel(kernel)).step(tf.gather(table, words), [h, h])[0]

        graphs = (
            tf.function(each, autograph=False) for each in (lambda words, h: h @ kernel, step)
        )
        alone, whole = (_quickest(functools.partial(graph, words, h), 30) for graph in graphs)
        return alone / whole

    def save_bare(self, folder: str, units: int) -> None:
        """A SavedModel that tokenises and, with `units`, does an LSTM's product for each word."""
        root = tf.Module()
        root.kernel = tf.Variable(tf.zeros([units, 4 * units]))

        @tf.function(
            input_signature=[text_spec("premise"), text_spec("hypothesis")], autograph=False
        )
        def answer(premise: tf.Tensor, hypothesis: tf.Tensor) -> dict[str, tf.Tensor]:
            _, lengths = tokenize(tf.concat([premise, hypothesis], 0))
            if not units:
                return {"label": lengths}
            steps, kernel = tf.reduce_max(lengths), tf.convert_to_tensor(root.kernel)
            _, h = tf.while_loop(
                lambda t, _: t < steps,
                lambda t, h: (t + 1, (h @ kernel)[:, :units]),
                (0, tf.ones([2, units])),
            )
            return {"label": h}

        tf.saved_model.save(root, folder, answer)


def _quickest(work: Callable[[], Any], passes: int = 6) -> float:
    return min(seconds(work) for _ in range(passes))
