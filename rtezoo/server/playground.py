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


_FIELDS = {
    "question": Field("question", "Question"),
    "candidates": Field(
        "candidates", f"Candidates, one a line; the best {_EXPLAINED} are shown", 6
    ),
}


def page(run: Run, name: str, given: Mapping[str, str]) -> str:
    """Returns the form, filled with `given`, and the answer to it."""
    display = run.task.display
    fields = [_FIELDS.get(each) or Field(each, each.capitalize(), 2) for each in display.forms[0]]
    views, error = [], None
    if given:
        first, second = (given.get(field.name, "") for field in fields)
        try:
            seconds = _best(run, first, second) if fields[1].name == "candidates" else [second]
            views = [View.of(run.explain(first, text)) for text in seconds]
        except RtezooError as mistake:
            error = str(mistake)
    form = {"fields": fields, "given": given, "action": display.action, "error": error}
    return pages.render("playground.html", name=name, model=run.name, views=views, **form)


def _best(run: Run, question: str, lines: str) -> list[str]:
    candidates = [line for line in lines.splitlines() if line.strip()]
    if not 0 < len(candidates) <= _MOST_CANDIDATES:
        raise DataError(f"Give between 1 and {_MOST_CANDIDATES} candidates, one on each line.")
    return [ranked.text for ranked in run.rank(question, candidates)[:_EXPLAINED]]
