"""`train`: from a model's name and labelled pairs to a run."""

import dataclasses
import os
import time
from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from rtezoo import registry, threads
from rtezoo.config import Training
from rtezoo.data.tables import Source
from rtezoo.errors import ConfigError
from rtezoo.models import building
from rtezoo.models.base import Spec
from rtezoo.models.words import WordModel
from rtezoo.runtime import run_writer
from rtezoo.runtime.run import Run, as_run
from rtezoo.tasks import TASKS
from rtezoo.tasks.classification import task as entailment
from rtezoo.text.tokenizer import refuse_long, refusing_long_text
from rtezoo.text.vectors import VectorSource
from rtezoo.training import initialization, strategies, word_vectors
from rtezoo.training.loop.checkpoints import Checkpoint
from rtezoo.training.loop.trainer import Trainer
from rtezoo.training.progress import Report, notices
from rtezoo.training.splits import Splits, read_splits

DEFAULT_MODEL = "fast_align"


def train(
    model: str | None = None,
    *,
    train: Source | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    data: str | None = None,
    out: str | os.PathLike[str] | None = None,
    vectors: VectorSource | None = None,
    init: Run | str | os.PathLike[str] | None = None,
    config: registry.Recipe | None = None,
    columns: Mapping[str, str] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    code_page: str | None = None,
    strategy: str | tf.distribute.Strategy = "auto",
    overwrite: bool = False,
    verbose: bool = True,
    **options: Any,
) -> Run:
    """Trains a model, keeps its best weights on dev, and returns it as a `Run`.

    Args:
        model: One of `list_models()`. By default, that of `init`, or else fast_align.
        train: A file, a list of files, a data frame or rows. By default, the packaged sample.
        dev: Pairs to select on. By default, a part of `train` is held out.
        test: Pairs to score once, at the end.
        data: In their place: "snli", "multinli" or "wikiqa", or InsuranceQA's folder.
        out: The run folder to write, from which the same call resumes if it is interrupted.
        vectors: gensim `KeyedVectors`, a vector file, a gensim download name, a run's folder, or
            "none" to learn them. By default, those of the packaged English model.
        init: A run, its folder or "fast_align_en", to fine-tune. It is left as it is.
        config: A packaged recipe, such as "paper", or a YAML file, to change the default recipe.
        columns: Unusual names of columns, by role: `premise`, `question`, `label` and so on.
        label_map: New names for labels.
        code_page: The files' code page, such as "cp1252", if they are not in Unicode.
        strategy: "auto", "one_device", "mirrored", "multi_worker", or a strategy of your own.
        overwrite: Replace a finished run at `out`, or an unfinished one with other settings.
        verbose: Show progress on standard error.
        **options: Model and training options, as `rtezoo list NAME` shows them.
    """
    threads.prepare_devices()
    devices = strategies.choose(strategy)  # A cluster must be joined before any op runs.
    start = None if init is None else as_run(init).model
    entry = _entry(model, start)
    if vectors is None and start is None and issubclass(entry.builder, WordModel):
        entry = entry.with_defaults(word_vectors.WITH_PACKAGED)
    fitting: Any
    model_options, fitting = entry.configure(config, options, init=start is not None)
    if vectors is not None:
        building.check_takes_vectors(entry)
    with (
        notices(verbose),
        run_writer.claim(out if strategies.is_chief(devices) else None, overwrite) as destination,
        refusing_long_text(),
        strategies.naming_lost_workers(devices),
    ):
        began = time.perf_counter()
        reading = {"columns": columns, "label_map": label_map, "code_page": code_page}
        splits = read_splits(entry.builder.task, train, dev, test, data, fitting, **reading)
        refuse_long(splits.long_texts(), getattr(model_options, "truncate", False))
        record = {"training": dataclasses.asdict(fitting), "data": splits.record}
        keras.utils.set_random_seed(fitting.seed)
        if isinstance(fitting, Training):
            begun, origins = initialization.begin(
                entry, model_options, splits.train, vectors, start
            )
            run = Run(begun, record | origins)
            _descend(run, splits, fitting, devices, destination, verbose)
        else:
            if destination:
                destination.check_unused()
            splits = splits.with_teachers_choices()
            spec = Spec(entry.name, splits.train.labels)
            weights = entailment.label_weights(splits.train, fitting)
            fitted = entry.builder.fit_directly(
                model_options, spec, splits.train, splits.dev, weights
            )
            record["options"] = dataclasses.asdict(model_options)  # Before fitting chose any.
            run = Run(fitted, record)
        task = TASKS[run.model.task]
        on_dev = task.calibrate(run.model, run.decide, splits.dev)
        run = Run(run.model, run.record, run.metrics)  # Its graph holds the temperature.
        run.metrics["seconds"] = time.perf_counter() - began
        policy = getattr(fitting, "questions", "answerable")
        run.metrics["dev"] = task.score(
            on_dev, task.for_scoring(splits.dev, run.labels), questions=policy
        )
        if splits.test is not None:
            run.metrics["test"] = run.evaluate(splits.test, questions=policy)
        if destination:
            run.save_to(destination)
    return run


def _entry(name: str | None, start: Any) -> registry.Entry:
    """With a model to start from, its options take the place of the default recipe's."""
    if start is None:
        return registry.find(name or DEFAULT_MODEL)
    if not isinstance(start, WordModel):
        raise ConfigError(f"--init needs a neural model's run, and {start.name} is not one.")
    entry, theirs = registry.find(name or start.name), dataclasses.asdict(start.options)
    if entry.name != start.name:
        if start.name not in getattr(entry.builder, "also_starts_from", ()):
            raise ConfigError(f"--init is a run of {start.name}, not {name}. Leave --model out.")
        theirs = {key: value for key, value in theirs.items() if not key.endswith("dropout")}
    return entry.with_defaults(theirs)


def _descend(
    run: Run,
    splits: Splits,
    options: Training,
    strategy: tf.distribute.Strategy,
    destination: run_writer.Destination | None,
    verbose: bool,
) -> None:
    model: Any = run.model
    task = TASKS[model.task]
    checkpoint = Checkpoint(destination, _identity(run), options.checkpoint_seconds)
    batches = task.make_batches(splits.train, model, options)
    loss = task.make_loss(splits.train, options)
    splits.train.texts.clear()  # The batches hold their ids, and millions of texts take gigabytes.
    report = Report(options.epochs, task.METRIC, destination.logs if destination else None, verbose)
    trainer = Trainer(model, loss, batches, options, strategy, checkpoint)
    history = trainer.fit(lambda: task.watch(model, run.decide, splits.dev, options), report)
    run.metrics["history"] = history


def _identity(run: Run) -> dict[str, Any]:
    """Returns all that decides the weights that a training ends with."""
    model: Any = run.model
    settings = {**dataclasses.asdict(model.options), **run.record["training"]}
    del settings["checkpoint_seconds"]
    data = {name: run.record["data"][name] for name in ("train", "dev")}
    return {
        "the model": model.name,
        **settings,
        **{n: f"{of['examples']:,} pairs ({of['sha256'][:12]})" for n, of in data.items()},
        "the labels": model.labels,
        "the vectors": run.record.get("vectors", {}).get("sha256"),
        "init": run.record.get("init"),
    }
