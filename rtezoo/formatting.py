"""What each metric is called, and how its value is written, wherever a user sees it."""

TITLES = {
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "map": "MAP",
    "mrr": "MRR",
    "p_at_1": "P@1",
}
_PERCENTAGES = ("accuracy", "macro_f1", "precision", "recall", "f1")


def figure(metric: str, value: float) -> str:
    return f"{value:.2%}" if metric in _PERCENTAGES else f"{value:.4f}"


def titled(metric: str, value: float) -> str:
    return f"{TITLES[metric]} {figure(metric, value)}"
