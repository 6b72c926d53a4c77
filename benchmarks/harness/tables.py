"""Markdown for the benchmarks' results."""

import os
import platform
import re
import shlex
import statistics
import subprocess
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
_LIBRARIES = ("tensorflow", "keras", "torch", "onnxruntime", "scikit-learn")


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]], numbers: int) -> str:
    """Returns a table whose last `numbers` columns align right."""
    rule = ["---"] * (len(header) - numbers) + ["--:"] * numbers
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def spread(values: Sequence[float], digits: int = 3) -> str:
    """Returns the mean and, of several values, their standard deviation."""
    deviation = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{digits}f}{deviation}"


def minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def hardware() -> str:
    """Describes the machine, the commit and the libraries that are installed."""
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.+)", info.read_text()) if info.exists() else []
    installed = {found.name: found.version for found in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in _LIBRARIES if name in installed)
    processor = names[0] if names else platform.machine()
    commit = subprocess.getoutput(f"git -C {shlex.quote(str(ROOT))} describe --always 2>/dev/null")
    where = f"{os.cpu_count()} cores ({processor})" + f" at commit {commit}" * bool(commit)
    return f"Measured on {where}, with {versions}."


def write_section(name: str, content: str) -> None:
    """Prints `content`, and puts it between the comments `name` and `/name` in the docs."""
    print(content, end="\n\n", flush=True)
    page, before, _, after = _section(name)
    page.write_text(f"{before}{content}\n{after}", "utf-8")


def read_table(name: str) -> list[dict[str, str]]:
    """Returns the rows of the table in a section."""
    return parse(_section(name)[2])


def parse(text: str) -> list[dict[str, str]]:
    """Returns the rows of a table, each as its cells by their heading."""
    lines = (line for line in text.splitlines() if line.startswith("|"))
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def _section(name: str) -> tuple[Path, str, str, str]:
    """Returns the page that has a section, and its text before, inside and after it."""
    opening, closing = f"<!-- {name} -->\n", f"<!-- /{name} -->\n"
    pages = [page for page in DOCS.glob("*.md") if opening in page.read_text("utf-8")]
    if len(pages) != 1:
        raise ValueError(f"{len(pages)} pages in {DOCS} have a {name} section. Expected one.")
    before, rest = pages[0].read_text("utf-8").split(opening)
    inside, closed, after = rest.partition(closing)
    if not closed:
        raise ValueError(f"{pages[0]} needs both comments that mark its {name} section.")
    return pages[0], before + opening, inside, closing + after
