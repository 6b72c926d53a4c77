"""Write a teacher's answers beside pairs, and beside new ones, for a small model to learn from.

Usage: rtezoo label [--teacher=RUN] --data=F --out=G [--augment=N --exclude=DEV,TEST]

Then train with --train=G. If it is interrupted, the same command resumes.
"""

from absl import flags

import rtezoo
from rtezoo import pretrained
from rtezoo.cli import common
from rtezoo.cli.startup import start_tensorflow


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("teacher", pretrained.TRANSFORMER, common.RUN, values)
    meaning = "Files of training pairs, joined by commas; labels are not needed."
    flags.DEFINE_multi_string("data", None, meaning, values, required=True)
    flags.DEFINE_string("out", None, "A .jsonl, .csv or .tsv file to write.", values, required=True)
    common.define_overwrite(values)
    flags.DEFINE_integer("augment", 0, "How many new pairs to make.", flag_values=values)
    meaning = "The dev and test files. Their pairs are left out, and their sentences seed nothing."
    flags.DEFINE_multi_string("exclude", None, meaning, values)
    meaning = "Word vectors for --augment: a file, a gensim name or a run; else fast_align_en's."
    flags.DEFINE_string("vectors", None, meaning, values)
    flags.DEFINE_integer("seed", 0, "Decides the new pairs.", flag_values=values)
    meaning = "Run a transformer in 16 bits: faster on recent CPUs, and off by about 0.01."
    flags.DEFINE_bool("bfloat16", False, meaning, values)
    common.define_truncate(values)
    common.define_reading(values)


def run(values: flags.FlagValues) -> None:
    named = ("teacher", "out", "overwrite", "augment", "vectors", "seed", "bfloat16", "truncate")
    arguments = {name: getattr(values, name) for name in named} | common.reading(values)
    arguments |= {name: common.files(getattr(values, name)) for name in ("data", "exclude")}
    start_tensorflow()
    rtezoo.label(**arguments)
