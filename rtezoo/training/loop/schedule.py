"""The learning rate over a training, and when to stop."""

import math
from dataclasses import dataclass

from rtezoo.config import Training


@dataclass
class Schedule:
    """Follows the dev score from epoch to epoch."""

    options: Training
    epoch: int = 0  # How many are finished.
    best_epoch: int = 0
    best_score: float = -math.inf
    factor: float = 1.0

    def rate(self, share: float) -> float:
        """Returns the learning rate when `share` of the current epoch is done."""
        done, warmup = (self.epoch + share) / self.options.epochs, self.options.warmup
        left = 1 - done if self.options.anneal else 1
        rising = min(1, 0.05 + done / warmup) if warmup else 1
        return self.options.learning_rate * self.factor * left * rising

    def finish_epoch(self, score: float) -> bool:
        """Takes an epoch's dev score, and returns whether it is the best so far."""
        self.epoch += 1
        # Weights that have been annealed to the end are steadier, so they win a tie with an epoch.
        is_settled = self.options.anneal and self.epoch == self.options.epochs and self.best_epoch
        improved = score >= self.best_score if is_settled else score > self.best_score
        if improved:
            self.best_epoch, self.best_score = self.epoch, score
        self.factor *= self.options.decay / (1 if improved else self.options.shrink)
        return improved

    @property
    def done(self) -> bool:
        return (
            self.epoch >= self.options.epochs
            or self.epoch - self.best_epoch >= self.options.patience
            or self.options.learning_rate * self.factor < self.options.min_learning_rate
        )
