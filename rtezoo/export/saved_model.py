"""A model as a SavedModel that takes raw text and needs no rtezoo code."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from rtezoo.errors import RunError
from rtezoo.models.base import PairModel
from rtezoo.ops.paths import use_path
from rtezoo.tasks import TASKS

_WARM_UP_TEXT = "A dog runs after a ball in the park, and two children watch it."
_WARM_UP_ROWS = (1, 32)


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
            _write_warm_up(Path(scratch, "model/assets.extra"), signatures)
            versions = [int(entry.name) for entry in base.iterdir() if entry.name.isdecimal()]
            return Path(scratch, "model").rename(base / str(max(versions, default=0) + 1))
    except (OSError, tf.errors.OpError) as error:
        raise RunError(f"{base}: cannot write the SavedModel there: {error}") from error


def _write_warm_up(folder: Path, signatures: Mapping[str, Any]) -> None:
    """Writes the requests that Serving runs before it takes traffic. They hold no user's text."""
    from tensorflow_serving.apis import prediction_log_pb2

    folder.mkdir()
    with tf.io.TFRecordWriter(str(folder / "tf_serving_warmup_requests")) as records:
        for name, function in signatures.items():
            specs = function.structured_input_signature[0]
            if not specs:
                continue
            # With batching on, Serving would not load a request whose inputs differ in length.
            is_ragged = any(not spec.shape.rank for spec in specs)
            for rows in _WARM_UP_ROWS[:1] if is_ragged else _WARM_UP_ROWS:
                texts = tf.make_tensor_proto([f"{_WARM_UP_TEXT} {n}" for n in range(rows)])
                log = prediction_log_pb2.PredictionLog()
                log.predict_log.request.model_spec.signature_name = name
                for spec in specs:
                    log.predict_log.request.inputs[spec.name].CopyFrom(texts)
                records.write(log.SerializeToString())
