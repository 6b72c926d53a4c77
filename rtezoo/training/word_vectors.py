"""Which word vectors `vectors` stands for, and which a training takes without it."""

import collections
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rtezoo import pretrained
from rtezoo.errors import ConfigError
from rtezoo.models.words import WordModel
from rtezoo.progress import log
from rtezoo.runtime import folder
from rtezoo.runtime.run import load
from rtezoo.text.vectors import Vectors, VectorSource
from rtezoo.text.vocabulary import count_words

_LEAST_COVERED = 0.7  # English text is covered to over 95%.
_SAMPLED = 2000

WITH_PACKAGED = {"other_words": "learned"}
"""Defaults for a model that takes the packaged vectors: they lack a user's rarer terms."""


def choose(
    source: VectorSource | None, counts: collections.Counter[str], options: Any, is_new: bool
) -> tuple[VectorSource | None, str | None]:
    """Returns the vectors for a training on the counted words, and their name for its record."""
    if source is None:
        return (_packaged_if_fit(counts, options), pretrained.WORDS) if is_new else (None, None)
    if not isinstance(source, str | os.PathLike):
        return source, None
    return (None, None) if str(source).lower() == "none" else (resolve(source), Path(source).name)


def resolve(source: VectorSource) -> VectorSource:
    """Returns a run's vectors for its folder or packaged name, and any other source as it is."""
    if not (isinstance(source, str | os.PathLike) and folder.is_run(folder.locate(source))):
        return source
    model = load(source).model
    if not isinstance(model, WordModel):
        raise ConfigError(f"{source} is a run of {model.name}, which has no word vectors to take.")
    return model.word_vectors()


def is_english(texts: Sequence[str]) -> bool:
    """Whether the packaged vectors cover an even sample of the texts."""
    listed = folder.read_json(pretrained.FOLDER / pretrained.WORDS / folder.VOCABULARY)
    counts = count_words(texts[:: 1 + len(texts) // _SAMPLED])
    return _share(listed["words"][: listed["pretrained"]], counts) >= _LEAST_COVERED


def _share(words: Iterable[str], counts: collections.Counter[str]) -> float:
    return sum(counts[word] for word in words) / max(counts.total(), 1)


def _packaged_if_fit(counts: collections.Counter[str], options: Any) -> Vectors | None:
    """Returns the packaged vectors, unless another size is wanted or the text is not English."""
    if options.vector_size != pretrained.VECTOR_SIZE:
        return None
    vectors = resolve(pretrained.FOLDER / pretrained.WORDS)
    if (covered := _share(vectors.words, counts)) < _LEAST_COVERED:
        log.info(f"The English vectors of {pretrained.WORDS} cover only {covered:.0%} of the text.")
        return None
    return vectors
