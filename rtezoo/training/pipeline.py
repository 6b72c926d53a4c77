"""`train`: from a model's name and labelled pairs to a run."""

import dataclasses
import os
import time
from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from rtezoo import registry, tasks
from rtezoo.config import Training
from rtezoo.data.tables import Source, separate
from rtezoo.errors import ConfigError, RunError
from rtezoo.formats.files import local_path
from rtezoo.models import building
from rtezoo.models.base import Spec
from rtezoo.models.protocols import FitsDirectly
from rtezoo.models.words import WordModel
from rtezoo.ops.devices import prepare_devices
from rtezoo.progress import notices
from rtezoo.runtime import folder
from rtezoo.runtime.run import Run, as_run
from rtezoo.runtime.run_writer import RunWriter, claim
from rtezoo.tasks.evaluation import Evaluation
from rtezoo.text.tokenizer import refuse_long, refusing_long_text
from rtezoo.text.vectors import VectorSource
from rtezoo.training import initialization, strategies, word_vectors
from rtezoo.training.loop.checkpoints import Checkpoint, saved_identity
from rtezoo.training.loop.trainer import Trainer
from rtezoo.training.report import Report
from rtezoo.training.splits import Splits, read_splits, remembered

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
        dev: Pairs to select on. By default, `train`'s dev split, or else a part that is held out.
        test: Pairs to score once, at the end. By default, any test rows of a split column.
        data: In their place: "snli", "multinli" or "wikiqa", or a BEIR or InsuranceQA folder.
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
    out = None if out is None else local_path(out)
    prepare_devices()
    devices = strategies.choose(strategy)  # A cluster must be joined before any op runs.
    start = None if init is None else as_run(init)
    entry = _entry(model, start and start.model)
    if vectors is None and start is None and issubclass(entry.builder, WordModel):
        entry = entry.with_defaults(word_vectors.WITH_PACKAGED)
    fitting: Any
    model_options, fitting = entry.configure(config, options, init=start is not None)
    if vectors is not None:
        building.check_takes_vectors(entry)
    task = tasks.find(entry.task)
    inputs = [*separate(train), *separate(dev), *separate(test), vectors, start and start.path]
    with (
        notices(verbose),
        claim(out if strategies.is_chief(devices) else None, overwrite, inputs) as writer,
        refusing_long_text(),
        strategies.naming_lost_workers(devices),
    ):
        began = time.perf_counter()
        columns = start.columns(columns) if start and train is not None else columns
        reading: Any = {"columns": columns, "label_map": label_map, "code_page": code_page}
        init_labels = start.labels if start else ()
        splits = read_splits(task, train, dev, test, data, fitting, init_labels, **reading)
        if writer and train is None and data is None:
            _check_replaces_sample(writer, splits)
        refuse_long(splits.long_texts(), getattr(model_options, "truncate", False))
        record = {"training": dataclasses.asdict(fitting), "data": splits.record}
        record |= remembered(task, train, **reading)
        keras.utils.set_random_seed(fitting.seed)
        if isinstance(entry.builder, FitsDirectly):
            if writer:
                writer.check_unused()
            learn, select, weights = task.for_direct_fit(splits.train, splits.dev, fitting)
            spec = Spec(entry.name, learn.labels)
            begun = entry.builder.fit_directly(model_options, spec, learn, select, weights)
            record["options"] = dataclasses.asdict(model_options)  # Before fitting chose any.
        else:
            old = start and start.model
            begun, origins = initialization.begin(entry, model_options, splits.train, vectors, old)
            record |= origins
        run = Run(begun, record)
        if splits.test is not None:
            run.check_lengths(splits.test)
        scoring = {name: getattr(fitting, name) for name in task.Evaluation.training_options}
        validation = run.evaluation(splits.dev, **scoring)
        if not isinstance(entry.builder, FitsDirectly):
            _fit(run, splits, validation, fitting, devices, writer, verbose)
        run = _calibrated(run, validation)
        run.metrics["seconds"] = time.perf_counter() - began
        if splits.test is not None:
            run.metrics["test"] = run.evaluate(splits.test, **scoring)
        if writer:
            run.save_to(writer)
    return run


def _entry(name: str | None, start: Any) -> registry.Entry:
    """With a model to start from, its options take the place of the default recipe's."""
    if start is None:
        return registry.find(name or DEFAULT_MODEL)
    if not isinstance(start, WordModel):
        raise ConfigError(f"`init` needs a neural model's run, and {start.name} is not one.")
    entry, theirs = registry.find(name or start.name), dataclasses.asdict(start.options)
    if entry.name != start.name:
        if start.name not in getattr(entry.builder, "also_starts_from", ()):
            raise ConfigError(f"`init` is a run of {start.name}, not {name}. Leave `model` out.")
        theirs = {key: value for key, value in theirs.items() if not key.endswith("dropout")}
    return entry.with_defaults(theirs)


def _check_replaces_sample(writer: RunWriter, splits: Splits) -> None:
    """A forgotten `train` must not cost a real run, finished or not."""
    digest = splits.record["train"]["sha256"][:12]
    there = [saved_identity(writer.checkpoint).get("train", digest)]
    if (writer.path / folder.MANIFEST).is_file():
        there.append((writer.path / folder.MANIFEST).read_text("utf-8", "replace"))
    if not all(digest in description for description in there):
        raise RunError(
            f"{writer.path} holds a run of other data, which one of the packaged sample will not "
            "replace. Give your pairs as `train`, or choose another `out`."
        )


def _fit(
    run: Run,
    splits: Splits,
    validation: Evaluation,
    options: Training,
    strategy: tf.distribute.Strategy,
    writer: RunWriter | None,
    verbose: bool,
) -> None:
    model, task, examples = run.model, run.task, splits.train
    checkpoint = Checkpoint(writer, _identity(run), options.checkpoint_seconds)
    trainer = Trainer(model, examples, options, strategy, checkpoint)
    examples.texts.clear()  # The batches hold their ids, and millions of texts take gigabytes.
    selection = validation.for_each_epoch(options)

    def validate() -> dict[str, float]:
        score = selection.per_example_scores(run.outputs(selection.pairs())).mean()
        return {"dev": float(score), **trainer.objective.log_metrics(model, splits.dev)}

    report = Report(options.epochs, task.metric, writer.logs if writer else None, verbose)
    run.metrics["history"] = trainer.fit(validate, report)


def _calibrated(run: Run, validation: Evaluation) -> Run:
    """Returns the run at the temperature that fits dev, with its scores there."""
    temperature, outputs = validation.calibrate(run.outputs(validation.pairs()))
    run.model.spec = dataclasses.replace(run.model.spec, temperature=temperature)
    # A new run, since the old one's graph holds the old temperature.
    return Run(run.model, run.record, {**run.metrics, "dev": validation.scores(outputs)})


def _identity(run: Run) -> dict[str, Any]:
    """Returns all that decides the weights that a training ends with."""
    model = run.model
    settings = {**dataclasses.asdict(model.options), **run.record["training"]}
    del settings["checkpoint_seconds"], settings["memory_gb"]
    data = {name: run.record["data"][name] for name in ("train", "dev")}
    return {
        "the model": model.name,
        **settings,
        **{n: f"{of['examples']:,} pairs ({of['sha256'][:12]})" for n, of in data.items()},
        "the labels": model.labels,
        "the vectors": run.record.get("vectors", {}).get("sha256"),
        "init": run.record.get("init"),
    }
