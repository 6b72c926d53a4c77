"""Counts the arithmetic of the matrix products that rtezoo really does, and finds the peak."""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any
from unittest import mock

import tensorflow as tf
from tensorflow.python.ops import gen_math_ops

from benchmarks.harness.timing import seconds
from rtezoo.threads import PARALLEL_BATCHES, parallel_map

_PRODUCTS = (  # What every product, and its gradient, ends in.
    (gen_math_ops, "mat_mul"),
    (gen_math_ops, "batch_mat_mul_v2"),
    (tf.raw_ops, "BatchMatMulV3"),
)


def count_flops(work: Callable[[], Any]) -> float:
    """Runs `work`, which must be eager, and returns its multiplications and additions."""
    total = 0.0

    def counted(product: Callable[..., Any], *given: Any, **named: Any) -> Any:
        nonlocal total
        a, result = given[0] if given else named["x"], product(*given, **named)
        if size := math.prod(result.shape):
            total += 2 * size * math.prod(a.shape[-2:]) / result.shape[-2]
        return result

    with contextlib.ExitStack() as patches:
        for home, name in _PRODUCTS:
            wrapped = functools.partial(counted, getattr(home, name))
            patches.enter_context(mock.patch.object(home, name, wrapped))
        work()
    return total


def peak_flops() -> float:
    """Returns the FLOP/s of large float32 products, side by side as rtezoo runs its batches."""
    rows, inputs, outputs = 2048, 1024, 3072
    product = functools.partial(tf.matmul, tf.ones([rows, inputs]))
    kernels = [tf.random.normal([inputs, outputs]) for _ in range(PARALLEL_BATCHES)]
    taken = min(seconds(lambda: [*parallel_map(product, kernels)]) for _ in range(6))
    return 2 * rows * inputs * outputs * PARALLEL_BATCHES / taken
