import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # Beside other workers, BLAS threads only spin.

import hypothesis
import pytest
import tensorflow as tf

import rtezoo
from rtezoo.cli.main import main
from rtezoo.cli.startup import start_tensorflow
from rtezoo.ops.devices import prepare_devices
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


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A small `inner_attention` run, on disk. Tests must not change it."""
    out = tmp_path_factory.mktemp("trained") / "run"
    return rtezoo.train("inner_attention", out=out, verbose=False, epochs=2, **support.SMALL)


@pytest.fixture(scope="session")
def ranker(tmp_path_factory):
    """A small `iarnn_word` run on the packaged FAQ, on disk. Tests must not change it."""
    out, options = tmp_path_factory.mktemp("ranker") / "run", support.small_options("iarnn_word")
    return rtezoo.train("iarnn_word", out=out, verbose=False, epochs=2, **options)


@pytest.fixture(scope="session")
def lexical(tmp_path_factory):
    """A `feature_lr` run on the packaged sample, on disk. Tests must not change it."""
    return rtezoo.train("feature_lr", out=tmp_path_factory.mktemp("lexical") / "run", verbose=False)


@pytest.fixture
def command(capsys):
    """Runs a command in this process. Returns its standard output, or its message if it fails."""

    def run(*arguments, fails=False):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        assert bool(stop.value.code) == fails, stop.value.code
        return stop.value.code if fails else capsys.readouterr().out

    return run
