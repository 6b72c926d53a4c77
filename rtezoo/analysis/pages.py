"""What all pictures share: plots and HTML pages in which users' text stays text."""

import base64
import contextlib
import functools
import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rtezoo.errors import ConfigError
from rtezoo.formats.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = (".png", ".svg", ".pdf")
_FOR, _AGAINST = np.array([245, 166, 66]), np.array([120, 174, 235])  # Black text reads on both.


def check_name(path: Path, kinds: Sequence[str] = PICTURES) -> None:
    if path.suffix.lower() not in kinds:
        raise ConfigError(f"{path}: end the name in one of {', '.join(kinds)}.")


def shade(value: float | None, largest: float) -> str:
    """Returns a colour between white and orange or, for a negative value, blue."""
    share = min(abs(value) / largest, 1) if value and largest else 0
    colour = 255 + share * ((_FOR if value and value > 0 else _AGAINST) - 255)
    return "#" + bytes(colour.round().astype(np.uint8)).hex()


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


@contextlib.contextmanager
def figure(width: float, height: float) -> Iterator["Figure"]:
    """Yields a figure, of a size in inches, to draw and to save inside the block."""
    import matplotlib
    from matplotlib.figure import Figure

    style: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((width, height), dpi=130, layout="constrained")


def save(drawn: "Figure", path: Path) -> None:
    with replacing(path) as partial:
        drawn.savefig(partial, format=path.suffix[1:].lower())


def inline(drawn: "Figure") -> str:
    """Returns the figure as the source of an `<img>`."""
    drawn.savefig(content := io.BytesIO(), format="png")
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()


@functools.cache
def _templates() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rtezoo.analysis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["shade"] = shade
    return environment
