"""What stock TensorFlow Serving needs of an export."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

import rtezoo
from tests.support import PAIRS, in_fresh_process, keyed_vectors, main_output, tiny

# Beside TensorFlow's own ops, those of tensorflow-text that we use. Serving links both.
TEXT_OPS = {"CaseFoldUTF8", "TFText>WhitespaceTokenizeWithOffsetsV2"}
THREE_LOADERS = """
import contextlib, io, sys
sys.modules["rtezoo"] = None
import numpy as np, tensorflow as tf
from tensorflow.python.framework import op_def_registry
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.tools import saved_model_cli
from tensorflow_serving.apis import prediction_log_pb2

foreign = set()
for path in ARGUMENTS:
    graph = saved_model_pb2.SavedModel.FromString(open(path + "/saved_model.pb", "rb").read())
    names = (op.name for op in graph.meta_graphs[0].meta_info_def.stripped_op_list.op)
    foreign |= {name for name in names if op_def_registry.get(name) is None}
import tensorflow_text

results = []
for path in ARGUMENTS:
    loaded = tf.saved_model.load(path)
    is_ranker = "rank" in loaded.signatures
    fields = ("question", "answer") if is_ranker else ("premise", "hypothesis")
    inputs = dict(zip(fields, map(list, zip(*PAIRS))))
    key = "score" if is_ranker else "probabilities"
    eager = loaded.signatures["serving_default"](**{k: tf.constant(v) for k, v in inputs.items()})
    records = tf.data.TFRecordDataset(path + "/assets.extra/tf_serving_warmup_requests")
    logs = map(prediction_log_pb2.PredictionLog.FromString, records.as_numpy_iterator())
    requests = [log.predict_log.request for log in logs]

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        definitions = tf.compat.v1.saved_model.load(session, ["serve"], path).signature_def
        def run(name, given):
            signature = definitions[name]
            feed = {signature.inputs[k].name: v for k, v in given.items()}
            return session.run({k: v.name for k, v in signature.outputs.items()}, feed)
        old = run("serving_default", inputs)[key]
        for request in requests:
            given = {name: tf.make_ndarray(texts) for name, texts in request.inputs.items()}
            run(request.model_spec.signature_name, given)

    expressions = ";".join(f"{name}={texts!r}" for name, texts in inputs.items())
    sys.argv = ["cli", "run", "--dir", path, "--tag_set=serve", "--signature_def=serving_default",
                "--input_exprs", expressions, "--outdir", path + "/cli"]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
        saved_model_cli.main()
    cli = np.load(f"{path}/cli/{key}.npy")
    warmed = sorted({request.model_spec.signature_name for request in requests})
    results.append([[x.tolist() for x in (eager[key].numpy(), old, cli)], warmed])
print(json.dumps([sorted(foreign), results]))
"""


@pytest.fixture(scope="module")
def exports(trained, lexical, ranker, tmp_path_factory):
    """Each run with a copy of its export, away from its folder. The vote holds every family."""
    root = tmp_path_factory.mktemp("exports")
    others = [
        tiny("match_lstm", vectors=keyed_vectors(), other_words="context", truncate=True),
        tiny("attention_lstm", attention="word_by_word"),
        tiny("infersent_hconvnet"),
    ]
    vote = rtezoo.vote([lexical, *map(rtezoo.Run, others)], out=root / "vote", verbose=False)
    runs = trained, ranker, vote
    return [
        (r, shutil.copytree(r.path / "saved_model/1", root / str(n))) for n, r in enumerate(runs)
    ]


@pytest.mark.slow
def test_three_loaders_and_the_warm_up_work_without_rtezoo(exports):
    foreign, results = in_fresh_process(THREE_LOADERS, *(path for _, path in exports))

    assert set(foreign) == TEXT_OPS
    for (run, _), (outputs, _) in zip(exports, results, strict=True):
        np.testing.assert_allclose(outputs, [main_output(run, PAIRS)] * 3, atol=1e-5)
    default = "serving_default"
    assert [warmed for _, warmed in results] == [["embed", default], [default], [default]]


@pytest.mark.slow
def test_an_export_holds_its_weights_once_and_nothing_of_the_training(exports):
    for run, path in exports:
        content = (path / "saved_model.pb").read_bytes()
        (graph,) = saved_model_pb2.SavedModel.FromString(content).meta_graphs
        ops = " ".join(op.name for op in graph.meta_info_def.stripped_op_list.op)
        stored = tf.train.list_variables(str(path / "variables/variables"))

        assert not any(kind in ops for kind in ("PyFunc", "Cudnn", "Xla", "Apply", "Collective"))
        for trace in (
            run.path.parent,
            Path(rtezoo.__file__).parent,
            "_XlaMustCompile",
            "SINGLE_THR",
        ):
            assert str(trace).encode() not in content
        assert sum(np.prod(shape) for _, shape in stored if shape) == run.model.count_params()
