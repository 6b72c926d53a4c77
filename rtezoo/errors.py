"""The errors that a user can mend. The commands print them without a traceback."""

import difflib
from collections.abc import Iterable


class RtezooError(ValueError):
    """A mistake in what the user gave. The message says where, what arrived and what to do."""


class ConfigError(RtezooError):
    """An unknown model or option, or a value that an option cannot take."""


class UnsupportedError(ConfigError):
    """A checkpoint that is whole, but that rtezoo cannot run exactly as its makers do."""


class DataError(RtezooError):
    """Text, a table or a vector file that cannot be used as it is."""


class RunError(RtezooError):
    """A run folder that cannot be read or written, or a training that cannot go on."""


def is_exhaustion(error: BaseException) -> bool:
    """Whether memory or, for TensorFlow, a disk ran out. It is told by name, to spare an import."""
    return isinstance(error, MemoryError) or type(error).__name__ == "ResourceExhaustedError"


def suggest(given: str, choices: Iterable[str]) -> str:
    """Returns a sentence that names the choice nearest to `given`, or else all of them."""
    choices = list(choices)
    spelled = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(given.lower(), spelled, n=1)
    if nearest:
        return f"Did you mean {spelled[nearest[0]]!r}?"
    return f"Choose from: {', '.join(choices)}."


def argument(name: str, value: object) -> str:
    """Writes a keyword argument in a message, as Python takes it. The commands make it a flag.

    A message may also spell one out, in backticks: `overwrite=True`, or just `dev`.
    """
    return f"`{name}={value!r}`"
