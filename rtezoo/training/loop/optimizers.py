"""Update rules on TensorFlow's fused kernels.

Keras's optimizers pass over each weight about ten times, rewrite a whole embedding table for a
few hundred words, and clip before replicas' gradients are summed. These make one pass, and take
gradients that are already summed and clipped, so each replica applies the same update.
"""

import abc
from collections.abc import Sequence
from typing import TypeAlias

import tensorflow as tf

Gradient: TypeAlias = tf.Tensor | tf.IndexedSlices
_EPSILON = 1e-7


def descend(variable: tf.Variable, rate: tf.Tensor, direction: tf.Tensor) -> None:
    tf.raw_ops.ResourceApplyGradientDescent(var=variable.handle, alpha=rate, delta=direction)


def _put_rows(state: Sequence[tf.Variable], rows: tf.Tensor, values: Sequence[tf.Tensor]) -> None:
    for part, new in zip(state, values, strict=True):
        tf.raw_ops.ResourceScatterUpdate(resource=part.handle, indices=rows, updates=new)


class Optimizer(abc.ABC):
    """Updates `variables`, keeping `slot_count` running statistics of each."""

    slot_count = 0

    def __init__(self, variables: Sequence[tf.Variable]) -> None:
        self.variables = variables
        self.slots = [
            [
                tf.Variable(tf.zeros(v.shape, v.dtype), trainable=False)
                for _ in range(self.slot_count)
            ]
            for v in variables
        ]

    def apply(self, gradients: Sequence[Gradient], rate: tf.Tensor, step: tf.Tensor) -> None:
        """Takes step number `step`, from 1. Sparse gradients must name each row once."""
        for variable, slots, gradient in zip(self.variables, self.slots, gradients, strict=True):
            update = self.update_rows if isinstance(gradient, tf.IndexedSlices) else self.update
            update([variable, *slots], gradient, rate, step)

    @abc.abstractmethod
    def update(
        self, state: Sequence[tf.Variable], gradient: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        """Updates a variable and its slots."""

    @abc.abstractmethod
    def update_rows(
        self, state: Sequence[tf.Variable], rows: tf.IndexedSlices, rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        """Updates some rows of an embedding table, and leaves the others and their slots alone."""


class SGD(Optimizer):
    def update(
        self, state: Sequence[tf.Variable], gradient: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        descend(state[0], rate, gradient)

    def update_rows(
        self, state: Sequence[tf.Variable], rows: tf.IndexedSlices, rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        change = rate * rows.values
        tf.raw_ops.ResourceScatterSub(
            resource=state[0].handle, indices=rows.indices, updates=change
        )


class RMSProp(Optimizer):
    slot_count = 2
    rho = 0.9

    def update(
        self, state: Sequence[tf.Variable], gradient: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        var, ms, mom = (part.handle for part in state)
        tf.raw_ops.ResourceApplyRMSProp(
            var=var,
            ms=ms,
            mom=mom,
            lr=rate,
            rho=self.rho,
            momentum=0.0,
            epsilon=_EPSILON,
            grad=gradient,
        )

    def update_rows(
        self, state: Sequence[tf.Variable], rows: tf.IndexedSlices, rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        var, ms = (tf.gather(part, rows.indices) for part in state[:2])  # Its op has no GPU kernel.
        ms += (1 - self.rho) * (tf.square(rows.values) - ms)
        _put_rows(
            state[:2], rows.indices, [var - rate * rows.values * tf.math.rsqrt(ms + _EPSILON), ms]
        )


class Adadelta(Optimizer):
    slot_count = 2

    def update(
        self, state: Sequence[tf.Variable], gradient: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        tf.raw_ops.ResourceApplyAdadelta(**self._arguments(state), lr=rate, grad=gradient)

    def update_rows(
        self, state: Sequence[tf.Variable], rows: tf.IndexedSlices, rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        tf.raw_ops.ResourceSparseApplyAdadelta(
            **self._arguments(state), lr=rate, grad=rows.values, indices=rows.indices
        )

    def _arguments(self, state: Sequence[tf.Variable]) -> dict[str, object]:
        var, squares, steps = (part.handle for part in state)
        return {"var": var, "accum": squares, "accum_update": steps, "rho": 0.9, "epsilon": 1e-6}


class Adam(Optimizer):
    slot_count = 2
    beta1, beta2 = 0.9, 0.999

    def update(
        self, state: Sequence[tf.Variable], gradient: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        var, m, v = (part.handle for part in state)
        tf.raw_ops.ResourceApplyAdam(
            var=var,
            m=m,
            v=v,
            beta1_power=self.beta1**step,
            beta2_power=self.beta2**step,
            lr=rate,
            beta1=self.beta1,
            beta2=self.beta2,
            epsilon=_EPSILON,
            grad=gradient,
        )

    def update_rows(
        self, state: Sequence[tf.Variable], rows: tf.IndexedSlices, rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        var, m, v = (tf.gather(part, rows.indices) for part in state)
        m += (1 - self.beta1) * (rows.values - m)
        v += (1 - self.beta2) * (tf.square(rows.values) - v)
        rate *= tf.sqrt(1 - self.beta2**step) / (1 - self.beta1**step)
        _put_rows(state, rows.indices, [var - rate * m / (tf.sqrt(v) + _EPSILON), m, v])


class Muon(Adam):
    """Steps along a matrix's momentum with its singular values levelled; otherwise Adam.

    After Jordan et al. (2024). The step has about the size of Adam's, so it takes like rates.
    """

    momentum, rounds, narrowest = 0.9, 4, 16

    def update(
        self, state: Sequence[tf.Variable], gradient: tf.Tensor, rate: tf.Tensor, step: tf.Tensor
    ) -> None:
        shape = gradient.shape
        if len(shape) != 2 or min(shape) < self.narrowest:
            super().update(state, gradient, rate, step)
            return
        mean = state[1].read_value() * self.momentum + gradient
        tf.raw_ops.AssignVariableOp(resource=state[1].handle, value=mean)
        x = tf.math.l2_normalize(gradient + self.momentum * mean, epsilon=1e-24)
        is_tall = shape[0] > shape[1]
        for _ in range(self.rounds):  # Newton–Schulz: each round lifts the small singular values.
            gram = tf.matmul(x, x, transpose_a=is_tall, transpose_b=not is_tall)
            factor = 3.4445 * tf.eye(min(shape)) - 4.775 * gram + 2.0315 * (gram @ gram)
            x = x @ factor if is_tall else factor @ x
        descend(state[0], rate * 0.2 * max(shape) ** 0.5, x)


OPTIMIZERS: dict[str, type[Optimizer]] = {
    kind.__name__.lower(): kind for kind in (SGD, RMSProp, Adadelta, Adam, Muon)
}
