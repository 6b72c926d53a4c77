"""Makes probabilities mean what they say, and measures how well they do."""

from typing import Any

import numpy as np

BINS = 15
_DOUBT = 0.5  # The prior's deviation of log T, which keeps a small dev set from an extreme.


def fit_temperature(probabilities: np.ndarray, accepted: np.ndarray) -> float:
    """Returns the T under which softmax(logits / T) makes the marked labels likeliest."""
    from scipy import optimize, special

    logits = np.log(np.maximum(probabilities, 1e-30), dtype=float)

    def cost(log_t: float) -> float:
        log_p = special.log_softmax(logits / np.exp(log_t), axis=1)
        return (log_t / _DOUBT) ** 2 / 2 - special.logsumexp(log_p, axis=1, b=accepted).sum()

    return float(np.exp(optimize.minimize_scalar(cost, bounds=(-3, 3)).x))


def at_temperature(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """Returns softmax(logits / T), given softmax(logits)."""
    powers = (probabilities / probabilities.max(axis=1, keepdims=True)) ** (1 / temperature)
    return powers / powers.sum(axis=1, keepdims=True)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """Returns the mean gap between confidence and accuracy, over `BINS` equal ranges of it."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def threshold_for(wanted: float, probabilities: np.ndarray, is_label: np.ndarray) -> dict[str, Any]:
    """Returns the threshold of most recall that reaches the precision `wanted`, if there is one."""
    from sklearn.metrics import precision_recall_curve

    if is_label.any():
        precision, recall, thresholds = precision_recall_curve(is_label, probabilities)
        if (enough := np.flatnonzero(precision[:-1] >= wanted)).size:
            best = enough[recall[enough] == recall[enough[0]]][-1]
            threshold = _short_number_between(thresholds[best - 1] if best else 0, thresholds[best])
            found = {"threshold": threshold, "precision": precision[best], "recall": recall[best]}
            return {name: float(value) for name, value in found.items()}
    return {"threshold": None, "precision": None, "recall": 0.0}


def _short_number_between(low: float, high: float) -> float:
    """A threshold that is well inside its gap survives printing, and rounding in another batch."""
    middle, room = (float(low) + float(high)) / 2, (float(high) - float(low)) / 4
    shortened = (round(middle, digits) for digits in range(1, 18))
    return next((number for number in shortened if abs(number - middle) <= room), middle)
