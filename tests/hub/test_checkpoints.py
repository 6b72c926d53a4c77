"""Hugging Face checkpoints give what `transformers` gave for them, or are refused by name."""

import json
import shutil

import huggingface_hub.constants
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
from scipy.special import expit

import rtezoo
from tests.hub.make_checkpoints import FOLDER, KINDS, PAIRS, make
from tests.support import columns

REVISION = "0123456789abcdef0123456789abcdef01234567"


def outputs(name, folder=FOLDER):
    return np.array(json.loads((folder / name / "outputs.json").read_text()))


def changed(name, path, **settings):
    shutil.copytree(FOLDER / name, path := path / name)
    config = json.loads((path / "config.json").read_text())
    (path / "config.json").write_text(json.dumps(config | settings))
    return path


@pytest.mark.parametrize("name", ["bert", "roberta", "xlm-roberta", "deberta"])
def test_a_classifier_has_the_logits_and_labels_of_transformers(name):
    model = rtezoo.load(FOLDER / name).model

    assert model.labels == ("CONTRADICTION", "ENTAILMENT", "NEUTRAL")
    assert np.ptp(outputs(name), axis=0).max() > 0.01
    np.testing.assert_allclose(model(columns(PAIRS)), outputs(name), atol=1e-4)


def test_a_reranker_takes_its_activation_from_its_files(tmp_path):
    plain = changed("reranker", tmp_path, sbert_ce_default_activation_function="torch.nn.Identity")
    logits = outputs("reranker")[:, 0]

    np.testing.assert_allclose(rtezoo.load(plain).predict(PAIRS), logits, atol=1e-4)
    squashed = rtezoo.load(FOLDER / "reranker").predict(PAIRS)
    np.testing.assert_allclose(squashed, expit(logits), atol=1e-4)


def test_an_embedder_has_the_vectors_of_sentence_transformers():
    vectors = rtezoo.load(FOLDER / "embedder").embed([first for first, _ in PAIRS])

    np.testing.assert_allclose(vectors, outputs("embedder"), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", KINDS)
def test_transformers_still_gives_the_recorded_outputs(name, tmp_path):
    pytest.importorskip("sentence_transformers")

    make(name, tmp_path / name)

    np.testing.assert_allclose(outputs(name, tmp_path), outputs(name), atol=1e-5)


def test_an_address_is_read_from_the_cache_when_offline_and_its_revision_is_recorded(
    tmp_path, monkeypatch
):
    cached = tmp_path / "models--someone--tiny"
    shutil.copytree(FOLDER / "bert", cached / "snapshots" / REVISION)
    (cached / "refs").mkdir()
    (cached / "refs/v1").write_text(REVISION)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)

    run = rtezoo.load("hf://someone/tiny@v1")

    assert run.record["checkpoint"] == {"name": "hf://someone/tiny", "revision": REVISION}
    with pytest.raises(rtezoo.RunError, match="hf://someone/other: cannot get it"):
        rtezoo.load("hf://someone/other")
    with pytest.raises(rtezoo.RunError, match="hf://OWNER/NAME"):
        rtezoo.load("someone/tiny")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "t5"}, "architecture is 't5'"),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ({"problem_type": "multi_label_classification"}, "problem_type"),
        ({"architectures": ["BertForMaskedLM"]}, "bare encoder.*Train it"),
        ({"num_hidden_layers": 3}, r"lacks the weight encoder\.stack\.2"),
    ],
)
def test_what_it_cannot_run_as_its_makers_do_is_refused(settings, message, tmp_path):
    with pytest.raises(rtezoo.ConfigError, match=message):
        rtezoo.load(changed("bert", tmp_path, **settings))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("tokenizer.json", None, r"has no tokenizer\.json"),
        ("model.safetensors", None, "pickle is never opened"),
        ("model.safetensors", b"\x08\0\0\0", "damaged or incomplete"),
        ("config.json", b"{", "damaged or incomplete"),
    ],
)
def test_a_folder_that_lacks_a_part_is_refused(file, content, message, tmp_path):
    path = changed("bert", tmp_path)
    (path / file).write_bytes(content) if content else (path / file).unlink()

    with pytest.raises(rtezoo.RtezooError, match=message):
        rtezoo.load(path)


def test_a_pooler_that_roberta_does_not_use_is_left_out(tmp_path):
    file = changed("roberta", tmp_path) / "model.safetensors"
    unused = {"roberta.pooler.dense.weight": np.eye(8), "roberta.pooler.dense.bias": np.ones(8)}
    safetensors.numpy.save_file(safetensors.numpy.load_file(file) | unused, file)

    logits = rtezoo.load(file.parent).model(columns(PAIRS))

    np.testing.assert_allclose(logits, outputs("roberta"), atol=1e-4)


def test_a_classifier_without_its_head_is_refused(tmp_path):
    file = changed("bert", tmp_path) / "model.safetensors"
    weights = safetensors.numpy.load_file(file)
    safetensors.numpy.save_file({k: v for k, v in weights.items() if "classifier" not in k}, file)

    with pytest.raises(rtezoo.ConfigError, match="lacks the weight classifier"):
        rtezoo.load(file.parent)


@pytest.mark.parametrize("name", ["bert", "roberta", "deberta"])
def test_the_names_of_special_tokens_stay_text(name):
    preprocessor = rtezoo.load(FOLDER / name).model.preprocessor
    start, middle, end, _ = preprocessor.template

    ids = preprocessor.ids(tf.constant(["a [SEP] b </s> [CLS]<s>"])).values.numpy()

    assert len(ids) > 6 and not {*ids} & {*start, *middle, *end}


def test_a_pair_past_its_length_is_refused_by_line_unless_it_may_be_cut(tmp_path, command):
    lines = ["premise,hypothesis", *(f"{'dog ' * count},runs" for count in (126, 127))]
    (pairs := tmp_path / "pairs.csv").write_text("\n".join(lines))
    arguments = "predict", f"--model={FOLDER / 'bert'}", f"--data={pairs}", "--json"

    refusal = command(*arguments, fails=True)
    whole, cut = command(*arguments, "--truncate").splitlines()

    assert "pairs.csv:3: A pair is longer than the 127 tokens" in refusal
    assert "--truncate" in refusal and whole == cut


@pytest.mark.slow
@pytest.mark.parametrize("name", ["roberta", "deberta"])
def test_its_export_takes_raw_text_and_refuses_what_is_too_long(name, tmp_path):
    run = rtezoo.load(FOLDER / name)
    serve = tf.saved_model.load(str(run.export(tmp_path))).signatures["serving_default"]

    served = serve(**{role: tf.constant(texts) for role, texts in columns(PAIRS).items()})

    np.testing.assert_allclose(served["probabilities"], run.predict_proba(PAIRS), atol=1e-5)
    with pytest.raises(tf.errors.InvalidArgumentError, match="longer than"):
        serve(premise=tf.constant(["dog " * 200]), hypothesis=tf.constant(["runs"]))


def test_it_is_explained_by_deleting_words_from_the_text_as_typed():
    run = rtezoo.load(FOLDER / "deberta")

    explanation = run.explain("It's a Dog, Nobody.", "A cat")

    whole, without = run.predict_proba(
        [("It's a Dog, Nobody.", "A cat"), ("It's a, Nobody.", "A cat")]
    )
    words = dict(explanation.words["premise"])
    assert [*words] == ["It's", "a", "Dog", ",", "Nobody", "."]
    assert words["Dog"] == pytest.approx((whole - without)[whole.argmax()], abs=1e-5)
