"""`train`: from a model's name and labelled pairs to a run."""

import dataclasses
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from rtezoo import registry, threads
from rtezoo.config import Descent
from rtezoo.data.batches import Batches
from rtezoo.data.examples import Examples
from rtezoo.data.tables import Source
from rtezoo.layers.recurrent import current_path
from rtezoo.models import building
from rtezoo.models.base import Spec
from rtezoo.runs import folder
from rtezoo.runs.run import Run
from rtezoo.tasks import entailment
from rtezoo.text.tokenizer import refusing_long_text
from rtezoo.text.vectors import VectorSource, load_vectors
from rtezoo.text.vocabulary import count_words
from rtezoo.training.loop import Trainer
from rtezoo.training.progress import Report, log, notices
from rtezoo.training.splits import Splits, read_splits

_SMALLEST_AUTOMATIC_BATCH = 8


def train(
    model: str,
    *,
    train: Source | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    data: str | None = None,
    out: str | os.PathLike[str] | None = None,
    vectors: VectorSource | None = None,
    config: registry.Recipe | None = None,
    columns: Mapping[str, str] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    strategy: tf.distribute.Strategy | None = None,
    overwrite: bool = False,
    verbose: bool = True,
    **options: Any,
) -> Run:
    """Trains a model, keeps its best weights on dev, and returns it as a `Run`.

    Args:
        model: One of `list_models()`.
        train: A file, a list of files, a data frame or rows. By default, the packaged sample.
        dev: Pairs to select on. By default, a part of `train` is held out.
        test: Pairs to score once, at the end.
        data: "snli" or "multinli", to download, in place of those three.
        out: The run folder to write. With None, nothing is written.
        vectors: gensim `KeyedVectors`, a vector file or a gensim download name.
        config: "paper" or a YAML recipe, in place of the default recipe's values.
        columns: The names of the `premise`, `hypothesis` and `label` columns, if unusual.
        label_map: New names for labels.
        strategy: A distribution strategy for this machine's devices. By default, one device.
        overwrite: Replace a finished run at `out`, once the new one is complete.
        verbose: Show progress on standard error.
        **options: Model and training options, as `rtezoo list NAME` shows them.
    """
    threads.share_cores()
    entry = registry.find(model)
    model_options, fitting = entry.configure(config, options)
    if vectors is not None:
        building.check_takes_vectors(entry)
    with notices(verbose), folder.claim(out, overwrite) as destination, refusing_long_text():
        began = time.perf_counter()
        splits = read_splits(train, dev, test, data, fitting, columns=columns, label_map=label_map)
        for part in filter(None, splits[1:]):
            count_words(part.texts)  # Refuses an overlong text now, not after the training.
        keras.utils.set_random_seed(fitting.seed)
        if isinstance(fitting, Descent):
            strategy = strategy or tf.distribute.get_strategy()
            with strategy.scope():
                run = Run(_new_model(entry, model_options, splits.train, vectors))
            logs = destination and destination.logs
            report = Report(fitting.epochs, entailment.METRIC, logs, verbose)
            run.metrics["history"] = _descend(run, splits, fitting, strategy, report)
        else:
            spec = Spec(entry.name, splits.train.labels)
            weights = entailment.label_weights(splits.train, fitting)
            run = Run(entry.builder.fit_directly(model_options, spec, *splits[:2], weights))
        run.metrics["seconds"] = time.perf_counter() - began
        run.metrics["dev"] = run.evaluate(splits.dev)
        if splits.test is not None:
            run.metrics["test"] = run.evaluate(splits.test)
        run.record = {"training": dataclasses.asdict(fitting), "data": splits.record()}
        if isinstance(vectors, str | os.PathLike):
            run.record["vectors"] = Path(vectors).name
        if destination:
            run.save(destination)
    return run


def _new_model(
    entry: registry.Entry, options: Any, train: Examples, vectors: VectorSource | None
) -> Any:
    counts = count_words(train.texts)
    loaded = None
    if vectors is None:
        log.info(f"words: {len(counts):,}, learned from nothing; --vectors usually scores higher")
    else:
        loaded = load_vectors(vectors, counts, options.frequent_words)
        covered = sum(counts[word] for word in loaded.words) / max(counts.total(), 1)
        log.info(f"words: {len(counts):,}; the vectors cover {covered:.1%} of the training text")
    words = [word for word, _ in counts.most_common()]
    return building.assemble(entry, options, train.labels, words, loaded)


def _descend(
    run: Run, splits: Splits, options: Descent, strategy: tf.distribute.Strategy, report: Report
) -> list[dict[str, Any]]:
    enough_steps = max(_SMALLEST_AUTOMATIC_BATCH, len(splits.train) // max(options.min_steps, 1))
    batches = Batches(
        splits.train,
        run.model.word_ids,
        batch_size=min(options.batch_size, enough_steps)
        if options.min_steps
        else options.batch_size,
        seed=options.seed,
        bucket=current_path() == "keras",
    )

    def score_dev() -> float:
        return float(np.mean(run.decide(splits.dev.pairs())[1] == splits.dev.targets))

    loss = entailment.make_loss(splits.train, options)
    return Trainer(run.model, loss, batches, options, strategy).fit(score_dev, report)
