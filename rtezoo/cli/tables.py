"""Results as plain tables on standard output."""

import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

if TYPE_CHECKING:
    from rtezoo.runtime.run import Run
    from rtezoo.tasks import display

_WORDS = {"f1": "F1", "ap": "AP", "pearson": "Pearson", "spearman": "Spearman"}


def console() -> Console:
    """Returns standard output. Only a terminal has its lines wrapped."""
    return Console(width=None if sys.stdout.isatty() else 10_000)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], numbers: int = 0) -> None:
    """Prints a table whose last `numbers` columns align right. Cells are never read as markup."""
    words = len(header) - numbers
    columns = [
        Column(Text(name), justify="left" if place < words else "right", overflow="fold")
        for place, name in enumerate(header)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console().print(table)


def print_parts(parts: Iterable["str | display.Table"]) -> None:
    """Prints texts and tables, with an empty line between two."""
    for number, part in enumerate(parts):
        print(end="\n" if number else "")
        if isinstance(part, str):
            print(part)
        else:
            print_table(*part)


def headline(shown: "display.Display", scores: Mapping[str, Any]) -> str:
    skipped = f" ({scores['skipped']:,} unlabelled rows skipped)" if scores["skipped"] else ""
    return shown.headline(scores) + skipped


def print_outcome(run: "Run", out: str) -> None:
    """Prints a new run's scores, and on standard error what to try next."""
    shown = run.task.display
    for split in ("dev", "test"):
        if split in run.metrics:
            print(f"{split}: {headline(shown, run.metrics[split])}", flush=True)
    model = f"--model={shlex.quote(out)}"
    inputs = " ".join(f"--{name}={shlex.quote(text)}" for name, text in shown.example.items())
    print(
        f"Saved the run, with its SavedModel, in {out}. Next:\n"
        f"  rtezoo predict {model} {inputs}\n"
        f"  rtezoo evaluate {model} --data=FILE",
        file=sys.stderr,
    )


def transfer_rows(columns: Sequence[Mapping[str, Any]]) -> Iterator[list[str]]:
    """Yields a row for each shown score of each task, given one or more results of `transfer`."""
    from rtezoo.analysis.transfer.tasks import TASKS

    for task in columns[0]:
        for place, key in enumerate(TASKS[task].shown):
            name = key.replace("r_at_", "R@").replace("_", " ")
            name = " ".join(_WORDS.get(word, word) for word in name.split())
            values = [column[task][key] for column in columns]
            yield ["" if place else task, name, *(_transfer_figure(key, v) for v in values)]


def _transfer_figure(key: str, value: float) -> str:
    if key.endswith("rank"):
        return f"{value:g}"
    return f"{value:.3f}" if key in ("pearson", "spearman") else f"{100 * value:.1f}"
