"""Which models meet their peers, and at what sizes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.peers.case import BATCH
from rtezoo import pretrained, recipes, registry
from rtezoo.config import NLI_LABELS

_TORCH = "in_torch", "in_onnx"
PEERS = {  # One model of each family, and the modules of `benchmarks.peers` that have it.
    "fast_align": _TORCH,
    "feature_lr": ("in_sklearn",),
    "inner_attention": _TORCH,
    "attention_lstm": _TORCH,
    "match_lstm": _TORCH,
    "infersent_bilstm_max": _TORCH,
    "infersent_hconvnet": ("in_keras",),
    "oarnn": ("in_torch",),  # Of the rankers, the one with the smallest lead.
}
_WIDE = "fast_align", "feature_lr", "attention_lstm", "infersent_bilstm_max", "infersent_hconvnet"
_PAPERS = {  # With their share of the work.
    "inner_attention": 1.0,
    "attention_lstm": 1.0,
    "match_lstm": 1.0,
    "infersent_bilstm_max": 0.08,
}
_SIZES = "units", "hidden", "fused", "composer", "filters", "towers"


class Entry(NamedTuple):
    """A model at some sizes.

    Attributes:
        is_wide: Whether it also meets the command line, HTTP, and long and unseen texts.
        share: How much of each job it does, so that a very large model takes no hour.
    """

    title: str
    name: str
    sizes: dict[str, Any]
    batch_size: int
    is_wide: bool = False
    share: float = 1.0

    @property
    def task(self) -> str:
        return registry.find(self.name).task

    @property
    def call_sizes(self) -> tuple[int, ...]:
        """Keras is slow on one pair, so a lead over it there would flatter rtezoo."""
        return (32,) if PEERS[self.name] == ("in_keras",) else (1, 32)


def entries() -> list[Entry]:
    """Each model of `PEERS` at its default size, the packaged model's size, and the papers'."""
    found = []
    for name in PEERS:
        entry = registry.find(name)
        batch_size = entry.defaults["batch_size"] if entry.task == "ranking" else BATCH
        found.append(Entry(name, name, {}, batch_size, is_wide=name in _WIDE))
    packaged = recipes.of_user((pretrained.FOLDER / pretrained.WORDS) / "recipe.yaml")
    found.append(Entry(pretrained.WORDS, "fast_align", _sizes(packaged), BATCH))
    for name, share in _PAPERS.items():
        recipe = recipes.packaged(title := f"paper/{name}")
        found.append(
            Entry(title, name, _sizes(recipe), recipe["options"]["batch_size"], share=share)
        )
    return found


def untrained(name: str, texts: Sequence[str], **sizes: Any) -> tuple[Any, np.ndarray]:
    """Returns a model with no dropout and no lexical score, and its frozen vectors for `texts`."""
    from rtezoo.models.building import assemble
    from rtezoo.text.vectors import Vectors
    from rtezoo.text.vocabulary import count_words

    entry, words = registry.find(name), list(count_words(texts))
    known = entry.builder.Options.names()
    plain = {key: 0 for key in known if key.endswith("dropout") or key == "lexical"}
    options, _ = entry.configure(overrides=plain | sizes)
    table = np.random.default_rng(0).normal(0, 0.4, (len(words), 300)).astype(np.float32)
    return assemble(entry, options, NLI_LABELS, words, Vectors(words, table)), table


def _sizes(recipe: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in recipe["options"].items() if name in _SIZES}
