"""Sets TensorFlow up for rtezoo's work, and notices a process in which it cannot run."""

import contextlib
import os
from pathlib import Path

import tensorflow as tf
from tensorflow.python.eager import context

from rtezoo.errors import RunError
from rtezoo.threads import PARALLEL_BATCHES

_has_lost_threads = False


def _note_fork() -> None:
    global _has_lost_threads
    _has_lost_threads = getattr(context.context_safe(), "_initialized", False)


os.register_at_fork(after_in_child=_note_fork)


def check_process() -> None:
    """A fork copies TensorFlow's pools without their threads, so any op would wait for ever."""
    if _has_lost_threads:
        raise RunError(
            "This process was forked after TensorFlow had started, so no model can run in it. "
            "Start workers with multiprocessing.get_context('spawn'), or load the run in each "
            "worker and not before (with gunicorn, leave out --preload)."
        )


def prepare_devices() -> None:
    """Lets GPU memory grow on demand, and gives each parallel batch its share of the cores.

    It changes nothing once TensorFlow has started, nor a thread count that the user has chosen.
    """
    check_process()
    with contextlib.suppress(RuntimeError, ValueError):
        for gpu in tf.config.list_physical_devices("GPU"):
            tf.config.experimental.set_memory_growth(gpu, True)
    threading = tf.config.threading
    if threading.get_intra_op_parallelism_threads() or "TF_NUM_INTRAOP_THREADS" in os.environ:
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with contextlib.suppress(RuntimeError):  # Its thread pools already exist.
        threading.set_intra_op_parallelism_threads(max(1, (cores or 1) // PARALLEL_BATCHES))


def has_bfloat16() -> bool:
    """Whether the processor multiplies in bfloat16. Any other would emulate it, slowly."""
    features = Path("/proc/cpuinfo")
    return features.exists() and "avx512_bf16" in features.read_text()


def untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Turns off tf.data's autotuner, whose thread can hang the end of an iteration for good.

    Its rewrites go too: they find nothing in our pipelines, and delay each iterator.
    """
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    return dataset.with_options(options)
