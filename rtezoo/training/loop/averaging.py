"""A moving average of the weights, which scores better and more steadily than the last step's."""

from collections.abc import Sequence

import tensorflow as tf

_EVERY = 4  # Steps between updates: neighbouring steps add little but cost.
_RECENT = 0.25  # Early on, the average spans only this share of the steps so far.


class Average:
    """Averages `variables` over about the last `horizon` steps. With 0 it is the last step."""

    def __init__(self, variables: Sequence[tf.Variable], horizon: float) -> None:
        self.variables, self.horizon = variables if horizon else [], horizon
        self.means = [tf.Variable(tf.identity(v), trainable=False) for v in self.variables]

    def update(self, step: int) -> None:
        """Call it after every step, numbered from 1."""
        if self.horizon and (step % _EVERY == 0 or step < _EVERY):
            self._move(tf.constant(min(1.0, _EVERY / min(self.horizon, _RECENT * step))))

    @tf.function(autograph=False)
    def _move(self, share: tf.Tensor) -> None:
        for mean, variable in zip(self.means, self.variables, strict=True):
            mean.assign_add(share * (variable - mean))
