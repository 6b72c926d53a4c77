import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

import rtezoo
from rtezoo.config import MAX_TOKENS
from rtezoo.ops.paths import use_path
from tests.support import PAIRS, WORDS, columns, tiny


def serve(export, pairs):
    inputs = {name: tf.constant(texts, tf.string) for name, texts in columns(pairs).items()}
    return export.signatures["serving_default"](**inputs)


@pytest.fixture(scope="module")
def export(trained):
    return tf.saved_model.load(trained.path / "saved_model/1")


def test_the_signatures_answer_as_the_run_does(trained, export):
    outputs = serve(export, PAIRS)
    embedding = export.signatures["embed"](text=tf.constant(PAIRS[0]))["embedding"]

    np.testing.assert_allclose(outputs["probabilities"], trained.predict_proba(PAIRS), atol=1e-6)
    assert [label.decode() for label in outputs["label"].numpy()] == trained.predict(PAIRS)
    assert (
        tuple(map(bytes.decode, export.signatures["labels"]()["labels"].numpy())) == trained.labels
    )
    np.testing.assert_allclose(embedding, trained.embed(PAIRS[0]), atol=1e-6)


def test_it_takes_no_rows_and_any_bytes(export):
    assert serve(export, [])["probabilities"].shape == (0, 3)
    assert np.isfinite(serve(export, [(b"\xff\xfe", "犬 🐕")])["probabilities"]).all()


def test_it_refuses_long_text_and_unequal_columns(export):
    with pytest.raises(tf.errors.InvalidArgumentError, match="limit of 4,096 tokens"):
        serve(export, [("a", "b " * (MAX_TOKENS + 1))])
    with pytest.raises(tf.errors.InvalidArgumentError, match="equally many"):
        export.signatures["serving_default"](
            premise=tf.constant(["a", "b", "c"]), hypothesis=tf.constant(["d"])
        )


def test_the_weights_are_stored_once(trained):
    stored = tf.train.list_variables(str(trained.path / "saved_model/1/variables/variables"))

    assert sum(np.prod(shape) for _, shape in stored if shape) == trained.model.count_params()


def test_the_warm_up_requests_pass_servings_batching(trained, ranker):
    """Serving refuses more rows than `max_batch_size`, and pads `rank`'s one question to many."""
    shapes = []
    for run in (trained, ranker):
        path = run.path / "saved_model/1/assets.extra/tf_serving_warmup_requests"
        for record in tf.data.TFRecordDataset(str(path)).as_numpy_iterator():
            request = PredictionLog.FromString(record).predict_log.request
            given = {name: tf.make_ndarray(texts).shape for name, texts in request.inputs.items()}
            shapes.append((request.model_spec.signature_name, given))

    assert shapes == [
        ("serving_default", {"premise": (1,), "hypothesis": (1,)}),
        ("embed", {"text": (1,)}),
        ("serving_default", {"question": (1,), "answer": (1,)}),
    ]


def test_an_export_on_a_gpu_machine_is_the_next_version_and_holds_the_portable_graph(tmp_path):
    run = rtezoo.Run(tiny("siamese_bilstm", vocabulary=WORDS, differentiate=True))
    (tmp_path / "9").mkdir()

    with use_path("keras"):
        path = run.export(tmp_path)

    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["10", "9"]
    (graph,) = saved_model_pb2.SavedModel.FromString(
        (path / "saved_model.pb").read_bytes()
    ).meta_graphs
    ops = {node.op for function in graph.graph_def.library.function for node in function.node_def}
    assert "TensorListSplit" in ops  # Only the packed scan has it.
    assert not [op for op in ops if "Cudnn" in op or "PyFunc" in op]
    assert {"serving_default", "labels"} == set(graph.signature_def) - {"__saved_model_init_op"}
