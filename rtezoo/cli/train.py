"""Train a model, and write a run folder with its SavedModel.

Usage: rtezoo train [--model=NAME] --out=DIR [--train=F[,F] --dev=F --test=F | --data=NAME]

By default it fine-tunes the packaged transformer; --model=fast_align is many times faster.
With no data it trains on a small packaged sample. If it is interrupted, the same command resumes.
"""

from typing import Any

from absl import flags

import rtezoo
from rtezoo import recipes, registry
from rtezoo.cli import common
from rtezoo.cli.startup import start_tensorflow
from rtezoo.cli.tables import print_outcome
from rtezoo.data.public.downloads import DATASETS
from rtezoo.errors import ConfigError


def define(values: flags.FlagValues) -> None:
    meaning = "A name from `rtezoo list`. By default, that of --init, or else cross_encoder."
    flags.DEFINE_string("model", None, meaning, values)
    common.define_out(values)
    flags.DEFINE_multi_string("train", None, "Files of labelled pairs, joined by commas.", values)
    flags.DEFINE_multi_string("dev", None, "Pairs to select on; else some are held out.", values)
    flags.DEFINE_multi_string("test", None, "Pairs to score once, at the end.", values)
    meaning = f"A data set to download ({', '.join(DATASETS)}), or InsuranceQA's folder."
    flags.DEFINE_string("data", None, meaning, values)
    meaning = (
        "A word-vector file, a gensim download name, a run, or none to learn them. By default, the "
        "English ones of fast_align_en."
    )
    flags.DEFINE_string("vectors", None, meaning, values)
    shared = ", ".join(recipes.shared())
    meaning = f"A YAML recipe, or paper for the published one. For a GRU ranker also: {shared}."
    flags.DEFINE_string("config", None, meaning, values)
    flags.DEFINE_multi_string(
        "set", [], "OPTION=VALUE, from `rtezoo list NAME`; repeatable.", values
    )
    flags.DEFINE_integer("epochs", None, "Short for --set=epochs=N.", flag_values=values)
    flags.DEFINE_integer("seed", None, "Short for --set=seed=N.", flag_values=values)
    meaning = f"What to fine-tune; for a transformer, by default cross_encoder_en. {common.RUN}"
    flags.DEFINE_string("init", None, meaning, values)
    meaning = "auto, one_device, mirrored or multi_worker. auto reads TF_CONFIG, then the GPUs."
    flags.DEFINE_string("strategy", "auto", meaning, values)
    common.define_truncate(values)
    common.define_reading(values)


def run(values: flags.FlagValues) -> None:
    options: dict[str, Any] = common.mapping("set", values.set, "=")
    short = ("epochs", "seed", "truncate")
    options |= {name: getattr(values, name) for name in short if values[name].present}
    named = ("model", "data", "out", "vectors", "init", "config", "strategy", "overwrite")
    arguments = {name: getattr(values, name) for name in named} | common.reading(values)
    arguments |= {name: common.files(getattr(values, name)) for name in ("train", "dev", "test")}
    if flagged := options.keys() & {*arguments, "verbose"}:
        raise ConfigError(
            f"--set: a model has no option {min(flagged)!r}. See: rtezoo train --help"
        )
    if values.model is not None:
        registry.find(values.model)  # A slip in the name need not wait for TensorFlow.
    start_tensorflow()
    trained = rtezoo.train(**arguments, **options)
    if trained.path:  # Of a cluster's workers, only the chief has one.
        print_outcome(trained, values.out)
