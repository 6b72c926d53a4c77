"""How labels and their scores are shown."""

from collections.abc import Mapping
from typing import Any, ClassVar

from rtezoo.formatting import figure, titled
from rtezoo.tasks.display import Display, Record, Scores, Table

_MEASURES = ("precision", "recall", "f1")


class ClassificationDisplay(Display):
    inputs: ClassVar = {
        "premise": "The first sentence of a single pair.",
        "hypothesis": "Its second sentence.",
    }
    forms = (("premise", "hypothesis"),)
    example: ClassVar = {"premise": "A dog runs.", "hypothesis": "An animal moves."}
    action = "Predict"
    unit = "pairs"
    mistake_columns = ("premise", "hypothesis", "predicted", "true", "probability")

    def line(self, record: Record) -> str:
        return f"{record['label']}\t{record['probabilities'][record['label']]:.4f}"

    def caption(self, record: Record) -> str:
        shares = ", ".join(f"{name} {p:.0%}" for name, p in record["probabilities"].items())
        return f"{record['label']} ({shares})"

    def details(self, record: Record) -> list[str | Table]:
        shares = [[name, f"{p:.1%}"] for name, p in record["probabilities"].items()]
        return [record["label"], Table(["label", "probability"], shares, 1)]

    def columns(self, record: Record) -> Mapping[str, Any]:
        shares = {f"p_{name}": p for name, p in record["probabilities"].items()}
        return {"prediction": record["label"], **shares}

    def headline(self, scores: Scores) -> str:
        shown = ", ".join(titled(key, scores[key]) for key in ("accuracy", "macro_f1"))
        return f"{shown} on {scores['examples']:,} pairs{_two_way(scores)}"

    def breakdown(self, scores: Scores, model: str) -> list[str | Table]:
        rows = [
            [name, *(figure(measure, of[measure]) for measure in _MEASURES), of["examples"]]
            for name, of in scores["classes"].items()
        ]
        last = f"calibration error {scores['calibration_error']:.3f}"
        if found := scores.get("operating_point"):
            last += f"\n{_operating_point(found)}"
        return [Table(["label", *_MEASURES, "pairs"], rows, 4), self.heatmap(scores), last]

    def note(self, scores: Scores) -> str:
        f1 = figure("macro_f1", scores["macro_f1"])
        error = scores["calibration_error"]
        return f"Macro F1 {f1}, calibration error {error:.3f}{_two_way(scores)}"

    def heatmap(self, scores: Scores) -> Table:
        labels = scores["classes"]
        rows = [[name, *counts] for name, counts in zip(labels, scores["confusion"], strict=True)]
        return Table(["true \\ predicted", *labels], rows, len(labels))


def _two_way(scores: Scores) -> str:
    if count := scores.get("two_way_examples"):
        return f", {count:,} of them scored as entailment against the rest"
    return ", scored as entailment against the rest" if scores.get("two_way") else ""


def _operating_point(found: Mapping[str, Any]) -> str:
    if found["threshold"] is None:
        return "{label}: no threshold reaches a precision of {wanted:.1%}".format(**found)
    return (
        "{label}: at a probability of {threshold} or more, precision is {precision:.2%} and "
        "recall {recall:.2%}".format(**found)
    )
