"""Draws explanations: as text for a terminal, as a picture, or as one HTML file."""

import os
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from rtezoo.analysis import pages
from rtezoo.errors import ConfigError
from rtezoo.evidence import Grid
from rtezoo.formats.files import check_output
from rtezoo.formats.writers import writing
from rtezoo.runtime.explanations import Explanation

KINDS = (".html", *pages.PICTURES)
_LINE, _LETTER, _LETTERS_A_LINE = 0.28, 0.084, 84  # Inches, for a 10-point monospaced font.
_MOST_LINES, _MOST_NAMED = 500, 60


class Shaded(NamedTuple):
    text: str
    value: float | None
    colour: str


class View(NamedTuple):
    """An explanation with its colours, which are relative to the heaviest word or cell."""

    headline: str
    method: str
    words: dict[str, list[Shaded]]
    grid: Grid | None
    cells: list[list[Shaded]]

    @classmethod
    def of(cls, explanation: Explanation) -> "View":
        grid = explanation.grid
        largest = max(abs(w or 0) for side in explanation.words.values() for _, w in side)
        words = {
            role: [Shaded(word, w, pages.shade(w, largest)) for word, w in side]
            for role, side in explanation.words.items()
        }
        values = grid.values if grid else []
        largest = np.abs(values).max(initial=0)
        cells = [[Shaded(f"{v:.2f}", v, pages.shade(v, largest)) for v in row] for row in values]
        return cls(explanation.caption, explanation.method, words, grid, cells)


def draw(
    explanations: Explanation | Sequence[Explanation],
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
) -> None:
    """Writes what `Run.explain` returned, or a list of that, as .html, .png, .svg or .pdf."""
    several = [explanations] if isinstance(explanations, Explanation) else explanations
    views, path = [*map(View.of, several)], check_output(path, overwrite)
    if not views:
        raise ConfigError("There is no explanation to draw.")
    pages.check_name(path, KINDS)
    if path.suffix.lower() == ".html":
        with writing(path) as file:
            file.write(pages.render("explanations.html", views=views))
    else:
        _plot(views, path)


def as_text(explanation: Explanation, console: Console) -> Iterator[RenderableType]:
    """Where the console has no colour, a weight follows its word."""
    colour = console.color_system and not console.no_color

    def shown(part: Shaded, suffix: str = "") -> Text:
        return Text(part.text, f"#000000 on {part.colour}") if colour else Text(part.text + suffix)

    view = View.of(explanation)
    yield Text(view.headline, "bold")
    yield Text(f"{view.method}:", "dim")
    for role, words in view.words.items():
        parts = (Text(w.text) if w.value is None else shown(w, f"({w.value:.2f})") for w in words)
        yield Text(" ").join([Text(f"{role:11}", "dim"), *parts])
    if view.grid:
        rows, columns, _ = view.grid
        for part in _fitting(columns, console.width - max(map(len, rows))):
            table = Table("", box=None, padding=(0, 0, 0, 1), pad_edge=False)
            for place in part:
                table.add_column(Text(columns[place]), justify="right", overflow="fold")
            for name, cells in zip(rows, view.cells, strict=True):
                table.add_row(Text(name), *(shown(cells[place]) for place in part))
            yield table


def _fitting(columns: Sequence[str], width: int) -> Iterator[list[int]]:
    """Divides a grid's columns into parts that each fit in `width` characters."""
    part: list[int] = []
    for place in range(len(columns)):
        if part and sum(max(len(columns[n]), 5) + 1 for n in (*part, place)) > width:
            yield part
            part = []
        part.append(place)
    yield part


def _plot(views: Sequence[View], path: Path) -> None:
    panels: list[tuple[float, Any, Any]] = []
    for view in views:
        lines = [*_wrapped(view)]
        panels.append((len(lines) + 0.5, _plot_words, lines))
        if view.grid:
            panels.append((min(len(view.cells), _MOST_NAMED) + 3, _plot_grid, view))
    heights = [height for height, *_ in panels]
    if sum(heights) > _MOST_LINES:
        raise ConfigError(f"{path}: that is too much for one picture. Draw fewer, or write .html.")
    with pages.figure(_LETTER * (_LETTERS_A_LINE + 13), _LINE * sum(heights)) as figure:
        places = figure.subfigures(len(panels), height_ratios=heights, squeeze=False)[:, 0]
        for place, (_, plot, content) in zip(places, panels, strict=True):
            plot(place, content)
        pages.save(figure, path)


def _wrapped(view: View) -> Iterator[list[tuple[int, str, dict[str, Any]]]]:
    """Yields lines of (column, text, style)."""
    for text, style in ((view.headline, {"weight": "bold"}), (view.method, {"color": "0.4"})):
        yield from ([(0, line, style)] for line in textwrap.wrap(text, _LETTERS_A_LINE + 10))
    for role, words in view.words.items():
        line: list[tuple[int, str, dict[str, Any]]] = [(0, role, {"color": "0.4"})]
        column = 0
        for word in words:
            if column and column + len(word.text) > _LETTERS_A_LINE:
                yield line
                line, column = [], 0
            box = {"facecolor": word.colour, "linewidth": 0, "pad": 2}
            line.append((11 + column, word.text, {"bbox": box}))
            column += len(word.text) + 1
        yield line


def _plot_words(place: Any, lines: list[list[tuple[int, str, dict[str, Any]]]]) -> None:
    for number, line in enumerate(lines, 1):
        for column, text, style in line:
            x, y = (column + 1) / (_LETTERS_A_LINE + 13), 1 - number / (len(lines) + 0.5)
            place.text(x, y, text, family="monospace", size=10, **style)


def _plot_grid(place: Any, view: View) -> None:
    assert view.grid is not None
    rows, columns, _ = view.grid
    axes = place.subplots()
    axes.xaxis.tick_top()
    colours = [[[*bytes.fromhex(cell.colour[1:])] for cell in row] for row in view.cells]
    axes.imshow(np.array(colours, np.uint8), aspect="auto", interpolation="nearest")
    axes.set_xlim(-0.5, max(len(columns), 6) - 0.5)
    if len(rows) <= _MOST_NAMED:
        axes.set_yticks(range(len(rows)), rows)
    if len(columns) <= _MOST_NAMED:
        slant = {"rotation": 45, "ha": "left"} if len(columns) > 6 else {}
        axes.set_xticks(range(len(columns)), columns, **slant)
    if len(rows) <= _MOST_NAMED and len(columns) <= 16:
        for y, x in np.ndindex(len(rows), len(columns)):
            axes.text(x, y, view.cells[y][x].text, ha="center", va="center", size=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
