"""Write a run's SavedModel as the next numbered version in a folder.

Usage: rtezoo export --model=RUN --out=DIR
"""

from absl import flags

from rtezoo.cli import common


def define(values: flags.FlagValues) -> None:
    common.define_run(values)
    flags.DEFINE_string("out", None, "The folder that holds the versions.", values, required=True)


def run(values: flags.FlagValues) -> None:
    print(common.open_run(values).export(values.out))
