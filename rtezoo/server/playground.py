"""The page at `/`: a plain form, answered with the prediction and its explanation."""

from collections.abc import Mapping
from typing import NamedTuple

from rtezoo.analysis import pages
from rtezoo.analysis.drawing import View
from rtezoo.errors import DataError, RtezooError
from rtezoo.runtime.run import Run

_MOST_CANDIDATES, _EXPLAINED = 500, 10


class Field(NamedTuple):
    name: str
    label: str
    rows: int = 1


_FORMS = {
    "entailment": (
        "Predict",
        [Field("premise", "Premise", 2), Field("hypothesis", "Hypothesis", 2)],
    ),
    "ranking": (
        "Rank",
        [
            Field("question", "Question"),
            Field("candidates", f"Candidates, one a line; the best {_EXPLAINED} are shown", 6),
        ],
    ),
}


def page(run: Run, name: str, given: Mapping[str, str]) -> str:
    """Returns the form, filled with `given`, and the answer to it."""
    action, fields = _FORMS[run.model.task]
    views, error = [], None
    if given:
        try:
            pairs = _pairs(run, *(given.get(field.name, "") for field in fields))
            views = [View.of(run.explain(*pair)) for pair in pairs]
        except RtezooError as mistake:
            error = str(mistake)
    form = {"fields": fields, "given": given, "action": action, "error": error}
    return pages.render("playground.html", name=name, model=run.model.name, views=views, **form)


def _pairs(run: Run, first: str, second: str) -> list[tuple[str, str]]:
    if run.model.task != "ranking":
        return [(first, second)]
    candidates = [line for line in second.splitlines() if line.strip()]
    if not 0 < len(candidates) <= _MOST_CANDIDATES:
        raise DataError(f"Give between 1 and {_MOST_CANDIDATES} candidates, one on each line.")
    return [(first, ranked.text) for ranked in run.rank(first, candidates)[:_EXPLAINED]]
