"""Combine runs into one run, with one SavedModel.

Usage: rtezoo vote --models=RUN,RUN,... [--voting=soft|hard] [--weights=W,W,... | --dev=F] --out=DIR
"""

from absl import flags

import rtezoo
from rtezoo.cli import common
from rtezoo.cli.startup import start_tensorflow
from rtezoo.cli.tables import print_outcome


def define(values: flags.FlagValues) -> None:
    common.define_runs(values)
    flags.DEFINE_string(
        "voting", "soft", "soft averages probabilities; hard counts labels.", values
    )
    flags.DEFINE_list("weights", None, "One weight per run; else they are equal.", values)
    flags.DEFINE_multi_string("dev", None, "Labelled pairs to fit and calibrate on.", values)
    common.define_out(values)
    common.define_reading(values)


def run(values: flags.FlagValues) -> None:
    reading = common.reading(values)
    start_tensorflow()
    combined = rtezoo.vote(
        [str(path) for path in common.files(values.models) or []],
        voting=values.voting,
        weights=values.weights,
        dev=common.files(values.dev),
        out=values.out,
        overwrite=values.overwrite,
        **reading,
    )
    print_outcome(combined, values.out)
