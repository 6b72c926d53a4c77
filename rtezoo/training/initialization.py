"""The model that a training starts from: a new one, or a run's with more words and other labels."""

import collections
import dataclasses
import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from rtezoo import registry
from rtezoo.data.examples import Examples
from rtezoo.errors import ConfigError
from rtezoo.models import building
from rtezoo.models.base import Spec
from rtezoo.models.transformers.base import TransformerModel
from rtezoo.models.transformers.loading import with_new_head
from rtezoo.models.words import WordModel
from rtezoo.progress import log
from rtezoo.runtime.run import Run
from rtezoo.text.labels import label_places
from rtezoo.text.tokenizer import as_tensor
from rtezoo.text.vectors import Vectors, VectorSource, load_vectors
from rtezoo.text.vocabulary import Vocabulary, count_words, without_eszett
from rtezoo.training import word_vectors

Counts = collections.Counter[str]
_SAME = "Give the `vectors` that it had, or none."


def begin(
    entry: registry.Entry,
    options: Any,
    train: Examples,
    vectors: VectorSource | None,
    start: Run | None = None,
) -> tuple[Any, dict[str, Any]]:
    """Returns a model for `train`, grown from any `start`, and a record of its origins."""
    old = start.model if start else None
    origins: dict[str, Any] = {"init": digest(old.get_weights())} if old else {}
    if start and (checkpoint := start.record.get("checkpoint") or start.record.get("pretrained")):
        origins["pretrained"] = checkpoint
    if isinstance(old, TransformerModel):
        if hasattr(options, "blank") and not all(map(str.strip, train.texts)):
            options = dataclasses.replace(options, blank="read")  # There is something to learn.
        return with_new_head(old, entry.name, options, train.labels), origins
    counts = count_words(train.texts)
    model: Any
    if issubclass(entry.builder, TransformerModel):
        return building.assemble(entry, options, train.labels, _by_count(counts), None), origins
    vectors, source = word_vectors.choose(vectors, counts, options, is_new=old is None)
    if old is None:
        loaded = None if vectors is None else load_vectors(vectors, counts, options.frequent_words)
        model = building.assemble(entry, options, train.labels, _by_count(counts), loaded)
    else:
        model = grown_model(old, options, train.labels, counts, vectors, entry.name)
    _log_coverage(model.spec, counts)
    if model.spec.pretrained:
        matrix = model.word_vectors().matrix
        origins["vectors"] = {
            "source": source,
            "sha256": digest([matrix]),
            "frequent": digest([matrix[:10]]),  # The same, whichever rare words the text has.
        }
    return model, origins


def grown_model(
    old: WordModel,
    options: Any,
    labels: tuple[str, ...],
    counts: Counts,
    vectors: VectorSource | None,
    name: str | None = None,
) -> WordModel:
    """Returns a copy of `old` that knows the counted words too, and tells `labels` apart.

    A new word without a vector starts from the one that `old` gave it, and a label that `old` has
    keeps its weights. So until it is trained, the copy answers as `old` does. With the `name` of
    another model on the same body, it is one of those.
    """
    if old.labels and not hasattr(old, "classifier"):
        raise ConfigError(f"`init` needs {old.name} to call its last Dense layer `classifier`.")
    entry = registry.find(name or old.name)
    known, split = set(old.spec.vocabulary), old.spec.pretrained
    new = [word for word in _by_count(counts) if word not in known]
    found = _vectors_for(new, old, counts, vectors)
    unlisted = sorted(set(new) - set(found.words), key=lambda word: (-counts[word], word))
    words = *old.spec.vocabulary[:split], *found.words, *old.spec.vocabulary[split:], *unlisted
    options = dataclasses.replace(options, vector_size=old.options.vector_size)
    model = entry.builder(options, Spec(entry.name, labels, words, split + len(found.words)))
    _check_alike(old, model)

    for target, source in zip(_carried(model, old), _carried(old, model), strict=True):
        target.assign(source)
    if split:
        model.embedding.pretrained.assign(np.vstack([old.embedding.pretrained, found.matrix]))
    if old.embedding.random is not None:
        own, buckets = np.split(old.embedding.random.numpy(), [-options.buckets])
        theirs = buckets[Vocabulary(old.spec.vocabulary)(as_tensor(unlisted)) % options.buckets]
        # An unknown word's id, and so its bucket, moves with the size of the vocabulary.
        moved = np.roll(buckets, len(words) - len(old.spec.vocabulary), axis=0)
        model.embedding.random.assign(np.vstack([own, theirs, moved]))
    if model.labels:
        _keep_labels(old, model)
    log.info(f"Starting from a trained {old.name}, with {len(new):,} new words.")
    return model


def _by_count(counts: Counts) -> list[str]:
    return [word for word, _ in counts.most_common()]


def _log_coverage(spec: Spec, counts: Counts) -> None:
    if spec.pretrained:
        covered = sum(counts[word] for word in spec.vocabulary[: spec.pretrained])
        share = covered / max(counts.total(), 1)
        log.info(f"words: {len(counts):,}; the vectors cover {share:.1%} of the training text")
    else:
        log.info(f"words: {len(counts):,}, none pretrained; `vectors` usually scores higher")


def _vectors_for(
    words: Sequence[str], old: WordModel, counts: Counts, source: VectorSource | None
) -> Vectors:
    width = old.options.vector_size
    if source is None:
        return Vectors([], np.zeros((0, width), np.float32))
    loaded = load_vectors(source, counts)
    if not old.spec.pretrained or loaded.matrix.shape[1] != width:
        had = f"had vectors of size {width}" if old.spec.pretrained else "learned its own vectors"
        raise ConfigError(f"The `init` run {had}. {_SAME}")
    had_rows = {word: row for row, word in enumerate(old.spec.vocabulary[: old.spec.pretrained])}
    shared = next((n for n, word in enumerate(loaded.words) if word in had_rows), None)
    if shared is not None and not old.options.tune_vectors:
        theirs = old.embedding.pretrained[had_rows[loaded.words[shared]]]
        if not np.allclose(theirs, loaded.matrix[shared], atol=0.05 * np.abs(theirs).max()):
            raise ConfigError(
                f"The `init` run has another vector for {loaded.words[shared]!r}. {_SAME}"
            )
    wanted = set(words)
    rows = [row for row, word in enumerate(loaded.words) if without_eszett(word) in wanted]
    return Vectors([loaded.words[row] for row in rows], loaded.matrix[rows])


def _carried(model: WordModel, other: WordModel) -> list[Any]:
    """Returns the weights of `model` that go to `other`, or come from it, as they are.

    The rest follow the words or the labels, are set by the training, or are another task's.
    """
    names = ["embedding", "classifier", *model.adapted_layers]
    if model.task != other.task:
        names += model.task_layers
    layers = [getattr(model, name, None) for name in names]
    apart = {id(weight) for layer in layers if layer is not None for weight in layer.weights}
    return [weight for weight in model.weights if id(weight) not in apart]


def _check_alike(old: WordModel, model: WordModel) -> None:
    def shapes(of: WordModel, other: WordModel) -> Any:
        tables = [weight.name for weight in of.embedding.weights]
        return [(w.name, w.shape) for w in _carried(of, other)], tables, of.options.buckets

    if shapes(old, model) != shapes(model, old):
        was, now = (dataclasses.asdict(each.options) for each in (old, model))
        changed = ", ".join(f"{name}={value}" for name, value in was.items() if now[name] != value)
        raise ConfigError(f"These options do not fit the weights of `init`, which has {changed}.")


def _keep_labels(old: WordModel, model: WordModel) -> None:
    weights = model.classifier.get_weights()
    for place, theirs in enumerate(label_places(model.labels, old.labels)):
        if theirs is not None:
            for new, trained in zip(weights, old.classifier.get_weights(), strict=True):
                new[..., place] = trained[..., theirs]
    model.classifier.set_weights(weights)


def digest(arrays: Sequence[np.ndarray]) -> str:
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(array.tobytes())
    return hashed.hexdigest()[:12]
