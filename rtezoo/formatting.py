"""What each metric is called, and how its value is written, wherever a user sees it."""

RANKING = {"map": "MAP", "mrr": "MRR", "p_at_1": "P@1"}
TITLES = {"accuracy": "accuracy", "macro_f1": "macro F1", **RANKING}


def figure(metric: str, value: float) -> str:
    return f"{value:.4f}" if metric in RANKING else f"{value:.2%}"


def titled(metric: str, value: float) -> str:
    return f"{TITLES[metric]} {figure(metric, value)}"
