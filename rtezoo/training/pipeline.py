"""`train`: from a model's name and labelled pairs to a run."""

import dataclasses
import functools
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any

import keras
import tensorflow as tf

from rtezoo import registry
from rtezoo.data.tables import Source, separate
from rtezoo.errors import RunError
from rtezoo.formats.files import local_path
from rtezoo.models.base import Spec
from rtezoo.models.protocols import FitsDirectly
from rtezoo.ops.devices import prepare_devices
from rtezoo.progress import notices
from rtezoo.runtime import folder
from rtezoo.runtime.run import Run
from rtezoo.runtime.run_writer import RunWriter, claim
from rtezoo.tasks.evaluation import Evaluation
from rtezoo.text.tokenizer import refuse_long, refusing_long_text
from rtezoo.text.vectors import VectorSource
from rtezoo.training import initialization, starts, strategies
from rtezoo.training.forecast import Forecast
from rtezoo.training.loop.checkpoints import Checkpoint, saved_identity
from rtezoo.training.loop.trainer import Trainer
from rtezoo.training.report import Report
from rtezoo.training.splits import Sources, Splits, read_splits, remembered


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
        model: One of `list_models()`. By default that of `init`, or else cross_encoder or, for
            word `vectors` or text that is not English, fast_align.
        train: A file, a list of files, a data frame or rows. By default, the packaged sample.
        dev: Pairs to select on. By default, `train`'s dev split, or else a part that is held out.
        test: Pairs to score once, at the end. By default, any test rows of a split column.
        data: In their place: "snli", "multinli" or "wikiqa", or a BEIR or InsuranceQA folder.
        out: The run folder to write, from which the same call resumes if it is interrupted.
        vectors: gensim `KeyedVectors`, a vector file, a gensim download name, a run's folder, or
            "none" to learn them. By default, those of the packaged English model.
        init: A run to fine-tune, or anything that `load` opens. It is left as it is. A transformer
            starts from "cross_encoder_en" by default, and from random weights with "none".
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
    train = list(train) if isinstance(train, Iterator) else train  # It may be read twice.
    prepare_devices()
    devices = strategies.choose(strategy)  # A cluster must be joined before any op runs.
    request = starts.Request(model, init, vectors, config, options)
    origin = request.likely.run and request.likely.run.path
    inputs = [*separate(train), *separate(dev), *separate(test), vectors, origin]
    with (
        notices(verbose),
        claim(out if strategies.is_chief(devices) else None, overwrite, inputs) as writer,
        refusing_long_text(),
        strategies.naming_lost_workers(devices),
    ):
        began = time.perf_counter()
        sources = functools.cache(Sources(train, dev, test, data).located)
        reading: Any = {"columns": columns, "label_map": label_map, "code_page": code_page}

        def read(start: starts.Start) -> Any:
            if start.run and train is not None:
                reading["columns"] = start.run.columns(columns)
            return start.task.read(sources(start.task).train, "train", **reading)

        start, examples = request.settle(read)
        (entry, old, model_options, fitting), task = start, start.task
        init_labels = old.labels if old else ()
        splits = read_splits(task, examples, sources(task), fitting, init_labels, **reading)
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
            begun, origins = initialization.begin(entry, model_options, splits.train, vectors, old)
            record |= origins
        run = Run(begun, record)
        if splits.test is not None:
            run.check_lengths(splits.test)
        scoring = {name: getattr(fitting, name) for name in task.Evaluation.training_options}
        validation = run.evaluation(splits.dev, **scoring)
        if not isinstance(entry.builder, FitsDirectly):
            _fit(run, splits, validation, start, devices, writer, verbose)
        run = _calibrated(run, validation)
        run.metrics["seconds"] = time.perf_counter() - began
        if splits.test is not None:
            run.metrics["test"] = run.evaluate(splits.test, **scoring)
        if writer:
            run.save_to(writer)
    return run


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
    start: starts.Start,
    strategy: tf.distribute.Strategy,
    writer: RunWriter | None,
    verbose: bool,
) -> None:
    model, task, examples, options = run.model, run.task, splits.train, start.fitting
    checkpoint = Checkpoint(writer, _identity(run), options.checkpoint_seconds)
    trainer = Trainer(model, examples, options, strategy, checkpoint)
    examples.texts.clear()  # The batches hold their ids, and millions of texts take gigabytes.
    selection = validation.for_each_epoch(options)

    def validate() -> dict[str, float]:
        score = selection.per_example_scores(run.outputs(selection.pairs())).mean()
        return {"dev": float(score), **trainer.objective.log_metrics(model, splits.dev)}

    report = Report(options.epochs, task.metric, writer.logs if writer else None, verbose)
    forecast = Forecast(start.faster, len(splits.dev) / len(examples)) if start.faster else None
    run.metrics["history"] = trainer.fit(validate, report, forecast)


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
