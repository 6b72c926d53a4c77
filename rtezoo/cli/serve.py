"""Serve a run with TensorFlow Serving's REST API, and a page to try it.

Usage: rtezoo serve [--model=RUN] [--port=8501] [--name=NAME]
"""

import importlib.util
import os
from pathlib import Path

from absl import flags

from rtezoo.cli import common
from rtezoo.errors import ConfigError

_LIMITS = {
    "max_batch": (256, "Rows of concurrent requests to merge; 1 merges none."),
    "max_queue": (1024, "Requests that may be under way; more get the answer 429."),
    "max_body": (8 * 2**20, "Bytes in a request, once inflated; more get the answer 413."),
}
# TensorFlow runs ops on one thread a core by default. Long ops of a large request would take
# them all, and a small request would wait for one at each of its own ops.
_FEWEST_OP_THREADS = 8


def define(values: flags.FlagValues) -> None:
    common.define_run(values)
    flags.DEFINE_string("name", None, "The NAME in /v1/models/NAME; else the folder's.", values)
    meaning = "The address to listen on. Anyone who can reach it can use the model."
    flags.DEFINE_string("host", "127.0.0.1", meaning, values)
    flags.DEFINE_integer("port", 8501, "0 takes a free one.", 0, 65535, values)
    for name, (default, meaning) in _LIMITS.items():
        flags.DEFINE_integer(name, default, meaning, 1, flag_values=values)


def run(values: flags.FlagValues) -> None:
    if not all(map(importlib.util.find_spec, ("fastapi", "uvicorn"))):
        raise ConfigError(
            "serve needs FastAPI and uvicorn: in rtezoo's clone, run pip install '.[serve]'."
        )
    threads = max(_FEWEST_OP_THREADS, os.cpu_count() or 1)
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(threads))
    trained = common.open_run(values)
    from rtezoo.server.app import Limits, serve

    name = values.name or Path(values.model[-1]).expanduser().resolve().name
    limits = Limits(*(getattr(values, flag) for flag in _LIMITS))
    serve(trained, name, values.host, values.port, limits)
