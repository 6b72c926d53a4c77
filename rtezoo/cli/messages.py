"""Rewrites the Python arguments that the library's messages name as a command's flags."""

import ast
import logging
import re
import shlex
from collections.abc import Collection

_ARGUMENT = re.compile(r"`([a-z_]+)(?:=([^`]+))?`")
_FLAG_NAMES = {"runs": "models"}


class InFlags(logging.Filter):
    """Words errors and notices for a command that has these flags."""

    def __init__(self, flags: Collection[str] = ()) -> None:
        super().__init__()
        self.flags = flags

    def __call__(self, message: str) -> str:
        return _ARGUMENT.sub(self._as_flag, message)

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self(record.getMessage()), ()
        return True

    def _as_flag(self, found: re.Match[str]) -> str:
        name, code = _FLAG_NAMES.get(found[1], found[1]), found[2]
        if code is None:
            return f"--{name}" if name in self.flags else found[0]
        try:
            value = ast.literal_eval(code)
        except (ValueError, SyntaxError):
            value = code  # A placeholder, such as N.
        if isinstance(value, dict):
            value = ",".join(f"{key}:{item}" for key, item in value.items())
        if name not in self.flags:  # One of a model's options, which only training takes.
            return f"--set={name}={str(value).lower() if isinstance(value, bool) else value}"
        return f"--{name}" if value is True else f"--{name}={shlex.quote(str(value))}"
