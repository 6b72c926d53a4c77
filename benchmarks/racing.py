"""What the races of the speed benchmark share: equal models and inputs, and fair turns."""

import dataclasses
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from benchmarks.peers.case import Case, Ids
from rtezoo import registry
from rtezoo.data.examples import Examples

Timers = Mapping[str, Callable[[], float | None]]


def in_turns(timers: Timers, pairs: int, rounds: int) -> dict[str, float]:
    """Returns each contestant's median pairs/s, after a pass to warm up."""
    timers = {name: timer for name, timer in timers.items() if timer() is not None}
    times: dict[str, list[Any]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            time.sleep(0.05)  # Lets the last library's threads stop spinning.
            times[name].append(timer())
    return {name: pairs / statistics.median(values) for name, values in times.items()}


def frozen_model(name: str, examples: Examples, overrides: Mapping[str, str]) -> tuple[Any, Any]:
    """Returns a model at its default sizes with no dropout, and its table of frozen vectors."""
    from rtezoo.models.building import assemble
    from rtezoo.text.vectors import Vectors
    from rtezoo.text.vocabulary import count_words

    entry = registry.find(name)
    no_dropout = {key: 0 for key in entry.builder.Options.names() if key.endswith("dropout")}
    options, _ = entry.configure(overrides={**no_dropout, **overrides})
    words = list(count_words(examples.texts))
    table = np.random.default_rng(0).normal(0, 0.4, (len(words), 300)).astype(np.float32)
    return assemble(entry, options, examples.labels, words, Vectors(words, table)), table


def padded(model: Any, first: Sequence[str], second: Sequence[str]) -> Ids:
    """Tokenises and pads for the peers, outside their timing."""
    sides = [model.word_ids(list(texts)) for texts in (first, second)]
    parts = [part for side in sides for part in (side.padded()[0], side.lengths)]
    return Ids(*(part.numpy().astype(np.int64) for part in parts))


def as_case(model: Any, table: np.ndarray, *work: Any) -> Case:
    weights = {path: w for path, w in weights_by_path(model) if not path.startswith("embedding")}
    return Case(model.name, dataclasses.asdict(model.options), weights, table, *work)


def weights_by_path(value: Any, path: str = "") -> Iterator[tuple[str, np.ndarray]]:
    import keras

    if isinstance(value, keras.Variable):
        yield path[1:], value.numpy()
    elif isinstance(value, keras.Layer | list):
        children = enumerate(value) if isinstance(value, list) else vars(value).items()
        for name, child in children:
            if name == "_kernel" or not str(name).startswith("_"):
                yield from weights_by_path(child, f"{path}.{str(name).lstrip('_')}")
