import inspect
from importlib import resources

import numpy as np
import pytest

import rtezoo
from rtezoo import ConfigError, registry
from tests import support


@pytest.fixture
def own_registry(monkeypatch):
    entries = dict(registry._entries())
    monkeypatch.setattr(registry, "_entries", lambda: entries)


def test_listing_and_help_import_no_tensorflow():
    script = """
import contextlib, io, sys
from rtezoo.cli.main import main
for arguments in (["--help"], ["list"], ["train", "--help"]):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
        main(arguments)
print(json.dumps(sorted({"tensorflow", "keras", "numpy", "sklearn"} & set(sys.modules))))
"""
    assert support.in_fresh_process(script) == []


def test_models_are_listed_by_task():
    assert {"inner_attention", "feature_lr"} < set(rtezoo.list_models(task="entailment"))
    assert "inner_attention" not in rtezoo.list_models(task="ranking")


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("inner_atention", {}, "Did you mean 'inner_attention'"),
        ("inner_attention", {"unit": 4}, "Did you mean 'units'"),
        ("inner_attention", {"double": "premis"}, "Did you mean 'premise'"),
        ("inner_attention", {"units": 0}, "whole number of at least 1"),
        ("inner_attention", {"units": 2.5}, "whole number"),
        ("inner_attention", {"units": True}, "whole number"),
        ("inner_attention", {"dropout": "nan"}, "below 1"),
        ("inner_attention", {"differentiate": "maybe"}, "true or false"),
        ("inner_attention", {"labels": ["a", "a"]}, "two or more different labels"),
        ("inner_attention", {"config": "absent.yaml"}, "Cannot read the recipe"),
        ("feature_lr", {"vectors": "glove.txt"}, "uses no word vectors"),
    ],
)
def test_a_mistake_says_what_to_do(name, arguments, message):
    with pytest.raises(ConfigError, match=message):
        rtezoo.build(name, **arguments)


def test_overrides_win_over_a_recipe_which_wins_over_the_default(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "options:\n  units: 7\n  hidden: 9\n  learning_rate: 1e-4\n"
    )
    entry = registry.find("inner_attention")

    model, training = entry.configure(tmp_path / "mine.yaml", {"hidden": "11"})

    assert (model.units, model.hidden, training.learning_rate) == (7, 11, 1e-4)
    assert training.epochs == entry.defaults["epochs"]


def test_a_name_cannot_be_registered_twice():
    with pytest.raises(ConfigError, match="is taken"):
        rtezoo.register("inner_attention", object)


def test_a_registered_class_brings_its_task_and_cannot_be_given_another(own_registry):
    builder = registry.find("oarnn").builder
    rtezoo.register("mine", builder)
    rtezoo.register("lazy", "rtezoo.models.rankers.iarnn:OARNN")

    assert "mine" in rtezoo.list_models(task="ranking")
    with pytest.raises(ConfigError, match="Register lazy with task='ranking'"):
        rtezoo.build("lazy")


def test_a_copy_of_any_packaged_recipe_is_a_recipe_of_ones_own(tmp_path):
    for name in rtezoo.list_models():
        entry, copy = registry.find(name), tmp_path / "copy.yaml"
        copy.write_bytes((resources.files("zoo_configs") / f"{name}.yaml").read_bytes())

        assert entry.configure(copy, init=True) == entry.configure(init=True)

    copy.write_text("base: paper/iarnn_gate\noptions:\n  margin: 0.5\n")
    model, training = registry.find("iarnn_gate").configure(copy)
    assert (model.units, training.margin) == (165, 0.5)


def test_another_keras_backend_is_refused(monkeypatch):
    monkeypatch.setattr("keras.config.backend", lambda: "jax")

    with pytest.raises(ConfigError, match="KERAS_BACKEND=tensorflow"):
        rtezoo.build("infersent_gru")


@pytest.mark.slow
def test_a_keras_file_opens_in_a_fresh_process(tmp_path):
    model = support.tiny("match_lstm", vocabulary=support.WORDS, labels=["no", "yes"])
    model.save(tmp_path / "model.keras")
    script = """
import keras, rtezoo.models
model = keras.saving.load_model(ARGUMENTS[0])
premise, hypothesis = map(list, zip(*PAIRS))
logits = model.predict({"premise": premise, "hypothesis": hypothesis}, verbose=0)
print(json.dumps([model.labels, logits.tolist()]))
"""

    labels, logits = support.in_fresh_process(script, tmp_path / "model.keras")

    assert labels == ["no", "yes"]
    np.testing.assert_allclose(logits, model(support.columns(support.PAIRS)), atol=1e-5)


def test_no_option_is_named_as_an_argument_of_train_or_build():
    taken = {name for f in (rtezoo.train, rtezoo.build) for name in inspect.signature(f).parameters}
    builders = [rtezoo.registry.find(name).builder for name in rtezoo.list_models()]

    assert not taken & {name for b in builders for name in b.Options.names() + b.Fitting.names()}
