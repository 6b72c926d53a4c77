"""Gives the peers the same model and the same inputs as rtezoo, and finds the fastest of them."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np

from benchmarks.harness.processes import Remote
from benchmarks.harness.timing import Timer, quickest
from benchmarks.peers.case import Case, Ids, Job, Pairs, library

_CLOSE = 1.15


class Hosts:
    """The peers of one model at a time. Each library keeps its process from model to model."""

    def __init__(self) -> None:
        self._processes: dict[str, Remote] = {}
        self._homes: dict[str, Remote] = {}

    def load(self, case: Case, modules: Sequence[str]) -> dict[str, np.ndarray]:
        """Builds the modules' peers of `case`, and returns each one's outputs for its example."""
        homes = {module: self._process(module) for module in modules}
        loading = {home: home.start("load", module, case) for module, home in homes.items()}
        self._homes = {peer: home for home, found in loading.items() for peer in found.result()}
        return {peer: loading[home].result()[peer] for peer, home in self._homes.items()}

    def give(self, job: Job) -> list[str]:
        """Makes `job` the one that the timers do. Returns the peers that can do it."""
        return [peer for home in dict.fromkeys(self._homes.values()) for peer in home("take", job)]

    def fastest(self, job: Job, most: int, each_library: bool = False) -> dict[str, Timer]:
        """Tries all peers on `most` batches of `job`. Returns the fastest, and a close second.

        With `each_library`, the fastest of each library is returned.
        """
        able = self.give(job)
        if len(able) > 1:
            trials = quickest(
                {p: functools.partial(self._homes[p], "time", p, most) for p in able}, 0.5
            )
            able.sort(key=trials.__getitem__)
            if each_library:
                able = list({library(peer): peer for peer in reversed(able)}.values())
            else:
                able = [peer for peer in able[:2] if trials[peer] <= _CLOSE * trials[able[0]]]
        return {peer: functools.partial(self._homes[peer], "time", peer) for peer in able}

    def _process(self, module: str) -> Remote:
        if module not in self._processes:
            self._processes[module] = Remote("benchmarks.peers.library:Library")
        return self._processes[module]


def as_case(model: Any, table: np.ndarray, example: Job) -> Case:
    weights = {path: w for path, w in _weights(model) if not path.startswith("embedding")}
    return Case(model.name, dataclasses.asdict(model.options), weights, table, example)


def padded(model: Any, pairs: Pairs) -> Ids:
    """Tokenises and pads for the peers, outside their timing."""
    first, second = zip(*pairs, strict=True)
    asked = dict.fromkeys(first) if model.task == "ranking" else first
    sides = [model.preprocessor.ids(list(texts)) for texts in (asked, second)]
    parts = [part for side in sides for part in (side.padded()[0], side.lengths)]
    return Ids(*(part.numpy().astype(np.int64) for part in parts))


def _weights(value: Any, path: str = "") -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, keras.Variable):
        yield path[1:], value.numpy()
    elif isinstance(value, keras.Layer | list):
        children = enumerate(value) if isinstance(value, list) else vars(value).items()
        for name, child in children:
            if name == "_kernel" or not str(name).startswith("_"):
                yield from _weights(child, f"{path}.{str(name).lstrip('_')}")
