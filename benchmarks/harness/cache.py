"""Keeps results on disk, so that a long benchmark can be interrupted."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any


def cached(path: Path, measure: Callable[[], Any], inputs: Any = None) -> Any:
    """Returns the result at `path` if it came from the same `inputs`, and else measures it."""
    inputs = json.loads(json.dumps(inputs, default=str))
    if not path.exists() or json.loads(path.read_bytes()).get("inputs", ()) != inputs:
        content = json.dumps({"inputs": inputs, "result": measure()})
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, "utf-8")
    return json.loads(path.read_bytes())["result"]
