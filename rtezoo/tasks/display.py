"""How a task's inputs and results are put to a person, in a terminal, a file or a page."""

import abc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from rtezoo.data.tables import Row

Record = Mapping[str, Any]
"""One prediction, as `--json` prints it."""

Scores = Mapping[str, Any]
Writer = Callable[[Iterable[tuple[Row, Record]], str], Iterator[str]]
"""From rows with their predictions, and the model's name, to the lines of a file."""


class Table(NamedTuple):
    """Its last `numbers` columns align right."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    numbers: int


class Display(abc.ABC):
    """Words and tables. It prints nothing itself."""

    inputs: ClassVar[Mapping[str, str]]  # What a user may type in place of a file, with its help.
    forms: ClassVar[Sequence[tuple[str, str]]]  # Which of them go together; a page has the first.
    example: ClassVar[Mapping[str, str]]  # Such inputs, to try on a new run.
    action: ClassVar[str]  # The button of a page.
    unit: ClassVar[str]  # What the per-example scores count.
    mistake_columns: ClassVar[Sequence[str]]
    writers: ClassVar[Mapping[str, Writer]] = {}  # The task's own file formats, by suffix.

    @abc.abstractmethod
    def line(self, record: Record) -> str:
        """One of many predictions."""

    @abc.abstractmethod
    def caption(self, record: Record) -> str:
        """A prediction, above its explanation."""

    def listing(self, results: Iterable[tuple[Row, Record]]) -> Iterator[str]:
        """The predictions for one first text with each of several second ones."""
        return (self.line(record) for _, record in results)

    def details(self, record: Record) -> list[str | Table]:
        """A lone prediction."""
        return [self.line(record)]

    def columns(self, record: Record) -> Mapping[str, Any]:
        """The cells that a prediction adds to its row."""
        return record

    @abc.abstractmethod
    def headline(self, scores: Scores) -> str:
        """The main metrics, and what they were measured on."""

    @abc.abstractmethod
    def breakdown(self, scores: Scores, model: str) -> list[str | Table]:
        """What follows the headline."""

    @abc.abstractmethod
    def note(self, scores: Scores) -> str:
        """The lesser metrics, beside a comparison of the main one."""

    def heatmap(self, scores: Scores) -> Table | None:
        """Any table of counts that a report shades, row by row."""
        return None
