"""`train`: from a model's name and labelled pairs to a run."""

import dataclasses
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from rtezoo import registry, threads
from rtezoo.config import Descent
from rtezoo.data.examples import Examples
from rtezoo.data.tables import Source
from rtezoo.models import building
from rtezoo.models.base import Spec
from rtezoo.runs import folder
from rtezoo.runs.run import Run
from rtezoo.tasks import TASKS, entailment
from rtezoo.text.tokenizer import refusing_long_text
from rtezoo.text.vectors import VectorSource, load_vectors
from rtezoo.text.vocabulary import count_words
from rtezoo.training.loop import Trainer
from rtezoo.training.progress import Report, log, notices
from rtezoo.training.splits import Splits, read_splits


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
        data: In their place: "snli", "multinli" or "wikiqa", or InsuranceQA's folder.
        out: The run folder to write. With None, nothing is written.
        vectors: gensim `KeyedVectors`, a vector file or a gensim download name.
        config: A packaged recipe, such as "paper", or a YAML file, to change the default recipe.
        columns: Unusual names of columns, by role: `premise`, `question`, `label` and so on.
        label_map: New names for labels.
        strategy: A distribution strategy for this machine's devices. By default, one device.
        overwrite: Replace a finished run at `out`, once the new one is complete.
        verbose: Show progress on standard error.
        **options: Model and training options, as `rtezoo list NAME` shows them.
    """
    threads.share_cores()
    entry = registry.find(model)
    fitting: Any
    model_options, fitting = entry.configure(config, options)
    if vectors is not None:
        building.check_takes_vectors(entry)
    with notices(verbose), folder.claim(out, overwrite) as destination, refusing_long_text():
        began = time.perf_counter()
        task, reading = entry.builder.task, {"columns": columns, "label_map": label_map}
        splits = read_splits(task, train, dev, test, data, fitting, **reading)
        for part in filter(None, splits[1:]):
            count_words(part.texts)  # Refuses an overlong text now, not after the training.
        keras.utils.set_random_seed(fitting.seed)
        if isinstance(fitting, Descent):
            strategy = strategy or tf.distribute.get_strategy()
            with strategy.scope():
                run = Run(_new_model(entry, model_options, splits.train, vectors))
            logs = destination.logs if destination else None
            report = Report(fitting.epochs, TASKS[task].METRIC, logs, verbose)
            run.metrics["history"] = _descend(run, splits, fitting, strategy, report)
        else:
            spec = Spec(entry.name, splits.train.labels)
            weights = entailment.label_weights(splits.train, fitting)
            run = Run(entry.builder.fit_directly(model_options, spec, *splits[:2], weights))
        run.metrics["seconds"] = time.perf_counter() - began
        run.record = {"training": dataclasses.asdict(fitting), "data": splits.record()}
        policy = run.record["training"].get("questions", "answerable")
        run.metrics["dev"] = run.evaluate(splits.dev, questions=policy)
        if splits.test is not None:
            run.metrics["test"] = run.evaluate(splits.test, questions=policy)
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
    task = TASKS[run.model.task]
    batches = task.make_batches(splits.train, run.model, options)
    trainer = Trainer(run.model, task.make_loss(splits.train, options), batches, options, strategy)
    return trainer.fit(lambda: task.watch(run.model, run.decide, splits.dev, options), report)
