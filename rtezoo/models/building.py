"""From a registry name to a new model."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from rtezoo import registry
from rtezoo.config import NLI_LABELS, refuse_unknown
from rtezoo.errors import ConfigError
from rtezoo.models.base import PairModel, Spec
from rtezoo.models.words import WordModel
from rtezoo.text.vectors import Vectors, VectorSource, load_vectors
from rtezoo.text.vocabulary import folded


def build(
    name: str,
    *,
    labels: Sequence[str] = NLI_LABELS,
    vocabulary: Iterable[str] | None = None,
    vectors: VectorSource | None = None,
    config: registry.Recipe | None = None,
    **options: Any,
) -> PairModel:
    """Returns an untrained, uncompiled `keras.Model` from raw text to logits or a ranker's scores.

    Args:
        name: One of `list_models()`.
        labels: The name of each logit.
        vocabulary: Words that get a vector of their own; all others share buckets by their hash.
            By default, the most frequent words of `vectors`, or none.
        vectors: gensim `KeyedVectors`, a vector file or a gensim download name.
        config: "paper" or a YAML recipe, in place of the default recipe's values.
        **options: Options of the model, as `rtezoo list NAME` shows them.
    """
    entry = registry.find(name)
    refuse_unknown(options, entry.builder.Options.names(), f"The model {name}")
    chosen: Any = entry.configure(config, options)[0]
    names = tuple(map(str, labels))
    if isinstance(labels, str) or len(names) < 2 or len(set(names)) < len(names):
        raise ConfigError(f"Expected a list of two or more different labels, but got {labels!r}.")
    words = [] if vocabulary is None else list(dict.fromkeys(folded(list(vocabulary))))
    loaded = None
    if vectors is not None:
        check_takes_vectors(entry)
        loaded = load_vectors(vectors, dict.fromkeys(words), 0 if words else chosen.frequent_words)
    return assemble(entry, chosen, names, words, loaded)


def check_takes_vectors(entry: registry.Entry) -> None:
    if not issubclass(entry.builder, WordModel):
        raise ConfigError(f"{entry.name} uses no word vectors. Leave them out.")


def assemble(
    entry: registry.Entry,
    options: Any,
    labels: tuple[str, ...],
    words: Iterable[str],
    vectors: Vectors | None,
) -> PairModel:
    """Returns a new model that knows `words` and the words of `vectors`."""
    if vectors is None:
        return entry.builder(options, Spec(entry.name, labels, tuple(words)))
    vocabulary = tuple(dict.fromkeys([*vectors.words, *words]))
    options = dataclasses.replace(options, vector_size=vectors.matrix.shape[1])
    model = entry.builder(options, Spec(entry.name, labels, vocabulary, len(vectors.words)))
    model.embedding.pretrained.assign(vectors.matrix)
    return model
