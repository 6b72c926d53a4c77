"""A model as a SavedModel that takes raw text and needs no rtezoo code."""

import tempfile
from pathlib import Path

import tensorflow as tf

from rtezoo.errors import RunError
from rtezoo.layers.paths import use_path
from rtezoo.models.base import PairModel
from rtezoo.tasks import TASKS


def export(model: PairModel, base: Path) -> Path:
    """Writes the next numbered version under `base`, which a server never sees half written."""
    with use_path("portable"):
        signatures = {
            name: function.get_concrete_function()
            for name, function in TASKS[model.task].signatures(model).items()
        }
    # Holding only what the graphs read keeps Keras's own state and any optimizer out.
    root = tf.Module()
    root.weights = list({id(v): v for s in signatures.values() for v in s.variables}.values())
    root.tables = model.lookup_tables()
    try:
        base.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=base) as scratch:
            tf.saved_model.save(root, f"{scratch}/model", signatures)
            versions = [int(entry.name) for entry in base.iterdir() if entry.name.isdecimal()]
            return Path(scratch, "model").rename(base / str(max(versions, default=0) + 1))
    except (OSError, tf.errors.OpError) as error:
        raise RunError(f"{base}: cannot write the SavedModel there: {error}") from error
