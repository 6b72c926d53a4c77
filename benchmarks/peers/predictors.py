"""Functions from raw text to labels, to be timed in one library's own process."""

import importlib
from collections.abc import Callable
from typing import Any

from benchmarks.peers.case import Pairs
from benchmarks.timing import seconds


class Predictors:
    def __init__(self) -> None:
        self.functions: dict[str, Callable[[Pairs], list[str]]] = {}

    def load(self, name: str, module: str, *arguments: Any) -> None:
        """Keeps, as `name`, what the module's `predictor` makes of the arguments."""
        library = importlib.import_module(f"benchmarks.peers.{module}")
        self.functions[name] = library.predictor(*arguments)

    def predict(self, name: str, pairs: Pairs) -> list[str]:
        return self.functions[name](pairs)

    def time(self, name: str, pairs: Pairs) -> float:
        return seconds(lambda: self.predict(name, pairs))
