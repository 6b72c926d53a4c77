"""Matrix products in the forms that oneDNN does not compile anew for each shape.

A batch's shape is seldom that of the last, and compiling takes longer than one pair does.
"""

import tensorflow as tf


def affine(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """Returns x W + b, as two ops that `ensure_shape` keeps from being fused."""
    product = x @ kernel
    return tf.nn.bias_add(tf.ensure_shape(product, product.shape), bias)


def batch_matmul(x: tf.Tensor, y: tf.Tensor, **transposes: bool) -> tf.Tensor:
    """Equals `tf.matmul` of two stacks of matrices; `adj_x` and `adj_y` transpose them."""
    if x.dtype != tf.float32:  # V3 lacks float16 on a CPU.
        return tf.raw_ops.BatchMatMulV2(x=x, y=y, **transposes)
    return tf.raw_ops.BatchMatMulV3(x=x, y=y, Tout=x.dtype, **transposes)
