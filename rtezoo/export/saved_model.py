"""A model as a SavedModel that takes raw text and needs no rtezoo code."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from rtezoo import tasks
from rtezoo.errors import RunError
from rtezoo.export.methods import methods_of
from rtezoo.models.base import PairModel
from rtezoo.ops.paths import use_path
from rtezoo.tasks.base import Signature
from rtezoo.text.tokenizer import text_spec

_WARM_UP_TEXT = "A dog runs after a ball in the park, and two children watch it."


def export(model: PairModel, base: Path) -> Path:
    """Writes the next numbered version under `base`, which a server never sees half written."""
    offered = tasks.find(model.task).signatures_for(methods_of(model))
    with use_path("portable"):
        signatures = {name: _graph(model, signature) for name, signature in offered.items()}
    # Holding only what the graphs read keeps Keras's own state and any optimizer out.
    root = tf.Module()
    root.weights = list({id(v): v for s in signatures.values() for v in s.variables}.values())
    root.tables = list(model.preprocessor.tables)
    try:
        base.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=base) as scratch:
            tf.saved_model.save(root, f"{scratch}/model", signatures)
            _write_warm_up(Path(scratch, "model/assets.extra"), offered)
            versions = [int(entry.name) for entry in base.iterdir() if entry.name.isdecimal()]
            return Path(scratch, "model").rename(base / str(max(versions, default=0) + 1))
    except (OSError, tf.errors.OpError) as error:
        raise RunError(f"{base}: cannot write the SavedModel there: {error}") from error


def _graph(model: PairModel, signature: Signature) -> Any:
    def serve(*texts: tf.Tensor) -> dict[str, tf.Tensor]:
        if signature.shares_first:
            texts = _repeated(*texts, name=signature.inputs[0]), texts[1]
        outputs = methods_of(model)[signature.method](*texts) if signature.method else {}
        outputs["labels"] = tf.constant(model.labels, tf.string)
        if "label_id" in outputs:
            outputs["label"] = tf.gather(outputs["labels"], outputs["label_id"])
        return {name: outputs[name] for name in signature.outputs}

    specs = [*map(text_spec, signature.inputs)]
    if signature.shares_first:
        specs[0] = tf.TensorSpec(None, tf.string, specs[0].name)  # A scalar, or a list of one.
    return tf.function(serve, input_signature=specs, autograph=False).get_concrete_function()


def _repeated(one: tf.Tensor, others: tf.Tensor, *, name: str) -> tf.Tensor:
    check = tf.raw_ops.Assert(condition=tf.equal(tf.size(one), 1), data=[f"Expected one {name}."])
    with tf.control_dependencies([check]):
        return tf.fill(tf.shape(others), tf.reshape(one, []))


def _write_warm_up(folder: Path, signatures: Mapping[str, Signature]) -> None:
    """Writes the requests that Serving runs before it takes traffic. They hold no user's text.

    A request that fails stops the load. With batching on, Serving refuses one of more rows than
    its `max_batch_size`, and pads every input, a shared one too. So each has a single row, and a
    signature with a shared input gets none.
    """
    from tensorflow_serving.apis import prediction_log_pb2

    folder.mkdir()
    with tf.io.TFRecordWriter(str(folder / "tf_serving_warmup_requests")) as records:
        for name, signature in signatures.items():
            if signature.inputs and not signature.shares_first:
                log = prediction_log_pb2.PredictionLog()
                request = log.predict_log.request
                request.model_spec.signature_name = name
                for column in signature.inputs:
                    request.inputs[column].CopyFrom(tf.make_tensor_proto([_WARM_UP_TEXT]))
                records.write(log.SerializeToString())
