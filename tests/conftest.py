import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # Beside other workers, BLAS threads only spin.

import functools

import hypothesis
import pytest
import tensorflow as tf

import rtezoo
from rtezoo import pretrained
from rtezoo.cli.main import main
from rtezoo.cli.startup import start_tensorflow
from rtezoo.export import model_files, saved_model
from rtezoo.ops.devices import prepare_devices
from rtezoo.runtime import folder
from tests import support

# Two logical devices let a test mirror a training. They must be set before TensorFlow starts.
tf.config.set_visible_devices([], "GPU")
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
start_tensorflow()
prepare_devices()
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30)
hypothesis.settings.load_profile("quick")

_UNCHANGING = {pretrained.FOLDER / name for name in pretrained.NAMES}
_read, _read_once = folder.read, functools.cache(folder.read)


def _shared_run(name, folders, **options):
    run = rtezoo.train(name, out=folders.mktemp(name) / "run", verbose=False, **options)
    _UNCHANGING.add(run.path)
    return run


def _read_shared_runs_once(path, *arguments, **options):
    """Building and tracing a model takes longer than all else that most commands do here."""
    return (_read_once if path in _UNCHANGING else _read)(path, *arguments, **options)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A small `inner_attention` run, on disk. Tests must not change it."""
    return _shared_run("inner_attention", tmp_path_factory, epochs=2, **support.SMALL)


@pytest.fixture(scope="session")
def ranker(tmp_path_factory):
    """A small `iarnn_word` run on the packaged FAQ, on disk. Tests must not change it."""
    options = support.small_options("iarnn_word")
    return _shared_run("iarnn_word", tmp_path_factory, epochs=2, **options)


@pytest.fixture(scope="session")
def lexical(tmp_path_factory):
    """A `feature_lr` run on the packaged sample, on disk. Tests must not change it."""
    return _shared_run("feature_lr", tmp_path_factory)


@pytest.fixture
def small_default(tmp_path_factory, monkeypatch):
    """An untrained transformer of one small layer stands in for the packaged one."""
    packaged, model = tmp_path_factory.mktemp("packaged"), support.tiny("cross_encoder", layers=1)
    (packaged / pretrained.WORDS).symlink_to(pretrained.FOLDER / pretrained.WORDS)
    (path := packaged / pretrained.TRANSFORMER).mkdir()
    folder.write_manifest(path, model_files.write(path, model), {})
    folder.write_json(path / folder.METRICS, {})
    monkeypatch.setattr(pretrained, "FOLDER", packaged)


@pytest.fixture
def without_exports(monkeypatch):
    """Saves runs with an empty SavedModel, for tests that read none: it takes seconds to write."""
    monkeypatch.setattr(saved_model, "export", lambda model, path: path.mkdir())


@pytest.fixture
def command(capsys):
    """Runs a command in this process. Returns its standard output, or its message if it fails."""

    def run(*arguments, fails=False):
        with pytest.raises(SystemExit) as stop, pytest.MonkeyPatch.context() as patch:
            patch.setattr(folder, "read", _read_shared_runs_once)
            main([str(argument) for argument in arguments])
        assert bool(stop.value.code) == fails, stop.value.code
        return stop.value.code if fails else capsys.readouterr().out

    return run
