"""`transfer`: scores any function from sentences to vectors on the transfer tasks."""

import collections
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rtezoo import pretrained
from rtezoo.analysis.transfer import controls as control
from rtezoo.analysis.transfer.controls import Encoder
from rtezoo.analysis.transfer.protocols import Encoded, Scores
from rtezoo.analysis.transfer.tasks import TASKS, named
from rtezoo.data.public import senteval
from rtezoo.errors import ConfigError, DataError
from rtezoo.formats.files import local_path
from rtezoo.models.words import WordModel
from rtezoo.progress import bar, log, notices
from rtezoo.runtime.run import Run, load
from rtezoo.text.vectors import VectorSource, load_vectors
from rtezoo.text.vocabulary import count_words
from rtezoo.training.word_vectors import resolve

Folder = str | os.PathLike[str]
Examples = Mapping[str, Mapping[str, senteval.Split]]

_SENTENCES_AT_ONCE = 8192


def transfer(
    encoder: Run | Folder | Encoder | None,
    data: Folder | Sequence[Folder],
    *,
    tasks: Iterable[str] | None = None,
    folds: int = 3,
    controls: bool = False,
    vectors: VectorSource | None = None,
    verbose: bool = True,
) -> dict[str, Scores]:
    """Scores frozen sentence vectors on other tasks, and returns each task's scores by its name.

    Args:
        encoder: A run, its folder, or a function from a list of sentences to an array of vectors.
            With None, the mean of `vectors` is scored.
        data: One or more folders that hold the tasks, in SentEval's layout.
        tasks: Their names. By default, all that are found.
        folds: How many folds choose a probe's penalty. SentEval takes 10.
        controls: Give each task `controls` too: the scores of averaged word vectors and of the
            run's encoder untrained.
        vectors: The word vectors to average. By default, the run's own, or the packaged ones.
        verbose: Show progress on standard error.
    """
    if folds < 2:
        raise ConfigError(f"`folds` must be at least 2, but is {folds}.")
    run = load(encoder) if isinstance(encoder, str | os.PathLike) else encoder
    if controls and not isinstance(run, Run):
        raise ConfigError("The controls are those of a run. Give one, or leave them out.")
    if (run is None) != (vectors is not None) and not controls:
        raise ConfigError("Give a run, or `vectors` to average, or both with `controls=True`.")
    if isinstance(run, Run):
        run.require("embed")
    with notices(verbose):
        examples = read_tasks(data, tasks)
        encoders: dict[str, Any] = {} if run is None else {"": getattr(run, "embed", run)}
        if vectors is not None:
            words = count_words(list({s for of in examples.values() for s in _sentences(of)}))
            encoders["averaged vectors"] = control.averaged(load_vectors(resolve(vectors), words))
        if controls and isinstance(run, Run):
            if vectors is None:
                own = run.model.word_vectors() if isinstance(run.model, WordModel) else None
                encoders["averaged vectors"] = control.averaged(own or resolve(pretrained.WORDS))
            encoders["untrained"] = control.untrained(run)
        (_, results), *others = _evaluate(encoders, examples, folds, verbose).items()
    for name, found in others:
        for task, scores in results.items():
            scores.setdefault("controls", {})[name] = found[task]
    return results


def read_tasks(data: Folder | Sequence[Folder], names: Iterable[str] | None = None) -> Examples:
    """Reads the named tasks, or else all that `data` holds."""
    folders = [data] if isinstance(data, str | os.PathLike) else data
    find = senteval.finder([*map(local_path, folders)])
    wanted = named(names.split(",") if isinstance(names, str) else names or ())
    examples, missing = {}, []
    for name in wanted or TASKS:
        try:
            examples[name] = TASKS[name].read(find)
        except senteval.MissingError as error:
            if wanted:
                raise DataError(f"{name}: {error}. Add its folder to `data`.") from None
            missing.append(f"{name}: {error}")
    if not examples:
        raise DataError(
            f"Found no transfer task. {missing[0]}, nor is any other task's first file."
        )
    for reason in missing:
        log.info(f"Left out {reason}")
    return examples


def _evaluate(
    encoders: Mapping[str, Encoder], examples: Examples, folds: int, verbose: bool
) -> dict[str, dict[str, Scores]]:
    results: dict[str, dict[str, Scores]] = {name: {} for name in encoders}
    with bar("transfer", verbose) as progress:
        line = progress.add_task("", total=len(encoders) * len(examples))
        for name, encoder in encoders.items():
            encoded = encode_tasks(encoder, examples)
            for task in examples:
                title = f"{task}, {name}" if name else task
                progress.update(line, description=title)
                results[name][task] = scores = TASKS[task].protocol(next(encoded), folds)
                shown = TASKS[task].shown[0]
                log.info(f"{title}: {shown} {scores[shown]:.3f}")
                progress.advance(line)
    return results


def encode_tasks(encoder: Encoder, examples: Examples) -> Iterator[dict[str, Encoded]]:
    """Yields each task's splits as vectors. A vector is kept only while a later task needs it."""
    needed = collections.Counter(s for splits in examples.values() for s in _sentences(splits))
    vectors: dict[str, np.ndarray] = {}
    for splits in examples.values():
        sentences = _sentences(splits)
        new = sorted((s for s in sentences if s not in vectors), key=len)  # For encoders that pad.
        for start in range(0, len(new), _SENTENCES_AT_ONCE):
            chunk = new[start : start + _SENTENCES_AT_ONCE]
            vectors.update(zip(chunk, _checked(encoder(chunk), len(chunk)), strict=True))
        encoded = {
            name: Encoded([np.stack([vectors[s] for s in column]) for column in columns], gold)
            for name, (columns, gold) in splits.items()
        }
        needed.subtract(sentences)
        vectors = {s: vector.copy() for s, vector in vectors.items() if needed[s]}
        yield encoded


def _sentences(splits: Mapping[str, senteval.Split]) -> list[str]:
    columns = (column for split in splits.values() for column in split.columns)
    return list(dict.fromkeys(sentence for column in columns for sentence in column))


def _checked(output: Any, count: int) -> np.ndarray:
    vectors = np.asarray(output.toarray() if hasattr(output, "toarray") else output, np.float32)
    if vectors.ndim != 2 or len(vectors) != count:
        raise DataError(f"The encoder turned {count} sentences into an array of {vectors.shape}.")
    if not np.isfinite(vectors).all():
        raise DataError("The encoder gave a vector that is not finite.")
    return vectors
