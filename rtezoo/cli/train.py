"""Train a model, and write a run folder with its SavedModel.

Usage: rtezoo train --model=NAME --out=DIR [--train=F[,F] --dev=F --test=F | --data=NAME]

With no data it trains on a small packaged sample.
"""

from absl import flags

import rtezoo
from rtezoo import registry
from rtezoo.cli import common
from rtezoo.cli.tables import print_outcome


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", "inner_attention", "A name from `rtezoo list`.", values)
    common.define_out(values)
    flags.DEFINE_multi_string("train", None, "Files of labelled pairs, joined by commas.", values)
    flags.DEFINE_multi_string("dev", None, "Pairs to select on; else some are held out.", values)
    flags.DEFINE_multi_string("test", None, "Pairs to score once, at the end.", values)
    meaning = "A data set to download (snli, multinli or wikiqa), or InsuranceQA's folder."
    flags.DEFINE_string("data", None, meaning, values)
    flags.DEFINE_string("vectors", None, "A word-vector file or a gensim download name.", values)
    meaning = (
        "A YAML recipe, or paper for the published one. For a ranker also wikiqa, trecqa, "
        "trecqa_all, insuranceqa, paper/trecqa or paper/insuranceqa."
    )
    flags.DEFINE_string("config", None, meaning, values)
    flags.DEFINE_multi_string(
        "set", [], "OPTION=VALUE, from `rtezoo list NAME`; repeatable.", values
    )
    flags.DEFINE_integer("epochs", None, "Short for --set=epochs=N.", flag_values=values)
    flags.DEFINE_integer("seed", None, "Short for --set=seed=N.", flag_values=values)
    common.define_reading(values)


def run(values: flags.FlagValues) -> None:
    options = common.mapping("set", values.set, "=")
    options |= {name: getattr(values, name) for name in ("epochs", "seed") if values[name].present}
    reading = common.reading(values)
    entry = registry.find(values.model)
    common.start_tensorflow()
    entry.configure(values.config, options)  # So that --set cannot name an argument of `train`.
    trained = rtezoo.train(
        values.model,
        train=common.files(values.train),
        dev=common.files(values.dev),
        test=common.files(values.test),
        data=values.data,
        out=values.out,
        vectors=values.vectors,
        config=values.config,
        overwrite=values.overwrite,
        **reading,
        **options,  # type: ignore[arg-type]
    )
    print_outcome(trained.metrics, values.out)
