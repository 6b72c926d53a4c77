"""How the CPU is shared out.

A recurrence is a chain of small ops. Splitting each op over the cores costs more in hand-offs
than it gains, so rtezoo runs independent chains side by side: the halves of a training step, or
the batches of a prediction. On two cores that is 1.4 to 1.8 times as fast.
"""

import contextlib
import os

import tensorflow as tf

LANES = 2  # Fixed, not taken from the machine, so that a seed draws the same dropout anywhere.


def share_cores() -> None:
    """Gives each lane its share of the cores, unless the pools are chosen or started."""
    threading = tf.config.threading
    if threading.get_intra_op_parallelism_threads() or "TF_NUM_INTRAOP_THREADS" in os.environ:
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with contextlib.suppress(RuntimeError):  # Its thread pools already exist.
        threading.set_intra_op_parallelism_threads(max(1, (cores or 1) // LANES))


def untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Turns off tf.data's autotuner, whose thread can hang the end of an iteration for good."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)
