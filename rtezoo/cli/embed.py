"""Write one vector for each sentence, in order, as a NumPy array.

Usage: rtezoo embed --model=RUN --data=F --out=X.npy
"""

import itertools
import sys
from pathlib import Path

from absl import flags

from rtezoo.cli import common
from rtezoo.errors import ConfigError

_TEXTS_AT_ONCE = 8192


def define(values: flags.FlagValues) -> None:
    common.define_run(values, default=None)
    meaning = "A .txt file with one sentence a line, or a table with a text column."
    flags.DEFINE_string("data", None, meaning, values, required=True)
    flags.DEFINE_string("out", None, "The .npy file to write.", values, required=True)
    common.define_overwrite(values)
    common.define_table(values, "The column of a table, if its name is unusual: text:COL.")


def run(values: flags.FlagValues) -> None:
    from rtezoo.data.layouts import TEXTS
    from rtezoo.data.tables import read_texts
    from rtezoo.formats import writers
    from rtezoo.runtime.batching import refuse_costly

    source = Path(values.data).expanduser()
    out = common.output(values, [source])
    if out.suffix.lower() != ".npy":
        raise ConfigError(f"{out}: end the name in .npy, NumPy's format.")
    rows = read_texts(source, TEXTS, **common.table(values))
    trained = common.open_run(values)
    with writers.writing_array(out, trained.embed([])) as array:
        while chunk := list(itertools.islice(rows, _TEXTS_AT_ONCE)):
            trained.predictor.check_lengths((row.first, row.where) for row in chunk)
            refuse_costly(trained.predictor, (((row.first,), row.where) for row in chunk))
            array.append(trained.embed(row.first for row in chunk))
    print("Wrote {:,} vectors of {:,} numbers to {}".format(*array.shape, out), file=sys.stderr)
