"""Real training processes are signalled, killed and starved of disk, and then resumed."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import rtezoo
from rtezoo.training.loop.steps import Outcome, Stepper
from tests.support import SMALL, sample

OPTIONS = {**SMALL, "epochs": 12, "patience": 4, "shrink": 2, "learning_rate": 0.02}
DIE_IN_THE_THIRD_SAVE = """
import itertools, os
saves = itertools.count()
def fsync(file):
    if next(saves) == 2:
        os.ftruncate(file, 999)
        os.kill(os.getpid(), 9)
os.fsync = fsync
"""
# A shell's background job ignores it, and so would its children.
HEAR_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
FILL_THE_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"


@pytest.fixture
def start():
    """Starts `rtezoo train`, after the statements `before`, with a checkpoint at every step."""
    started = []

    def launch(out, options, *flags, before="", **environment):
        script = f"{HEAR_CTRL_C}\n{before}\nfrom rtezoo.cli.main import main; main()"
        settings = [f"--set={k}={v}" for k, v in {**options, "checkpoint_seconds": 0}.items()]
        command = [sys.executable, "-B", "-c", script, "train", f"--out={out}", *settings, *flags]
        pipes = {"stderr": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, env=os.environ | environment, **pipes))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.communicate()


def wait_for_saves(process, out, count):
    path, seen = out / "rtezoo.unfinished/checkpoint.npz", set()
    while len(seen) <= count:
        assert process.poll() is None, process.stderr.read()
        seen.update([path.stat().st_mtime_ns] if path.exists() else [])
        time.sleep(0.002)


def finish(process, code):
    errors = process.communicate(timeout=240)[1]
    assert process.returncode == code and "Traceback" not in errors, errors
    return errors


def course(run):
    return [(e["epoch"], e["loss"], e["dev"], e["learning_rate"]) for e in run.metrics["history"]]


@pytest.mark.slow
def test_a_run_that_meets_every_fault_ends_as_an_unbroken_one(start, tmp_path):
    unbroken = rtezoo.train("infersent_gru", verbose=False, **OPTIONS)
    moments, given = random.Random(0), (tmp_path, OPTIONS, "--model=infersent_gru")

    for number, code in ((signal.SIGINT, 130), (signal.SIGTERM, -15), (signal.SIGKILL, -9)):
        wait_for_saves(process := start(*given), tmp_path, moments.randrange(5, 35))
        time.sleep(moments.random() / 50)
        process.send_signal(number)
        assert ("same command resumes" in finish(process, code)) == (number != signal.SIGKILL)
    finish(start(*given, before=DIE_IN_THE_THIRD_SAVE), -9)
    assert "resumes from the last good checkpoint" in finish(start(*given, before=FILL_THE_DISK), 1)
    assert "Resuming after" in finish(start(*given), 0)

    resumed = rtezoo.load(tmp_path)
    assert course(resumed) == course(unbroken)
    assert len({rate for *_, rate in course(resumed)}) > 1
    for got, expected in zip(resumed.model.weights, unbroken.model.weights, strict=True):
        np.testing.assert_array_equal(got, expected)
    assert not (tmp_path / "rtezoo.unfinished").exists()


@pytest.mark.slow
def test_two_workers_outlive_the_loss_of_one_and_reach_the_weights_of_one_process(start, tmp_path):
    """61 pairs in steps of 4: the last step leaves the second worker nothing."""
    data = tmp_path / "pairs.jsonl"
    names = ("premise", "hypothesis", "label")
    data.write_text(
        "\n".join(json.dumps(dict(zip(names, r, strict=True))) for r in sample("train", 61))
    )
    options = {**SMALL, "epochs": 6, "patience": 6, "batch_size": 4, "clip_norm": 0.05}
    options |= {"dropout": 0, "input_dropout": 0}
    alone = rtezoo.train("infersent_gru", train=data, dev=data, verbose=False, **options)
    outs = [tmp_path / "chief", tmp_path / "other"]

    def cluster():
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            workers = [f"127.0.0.1:{each.getsockname()[1]}" for each in (a, b)]
        flags = "--model=infersent_gru", f"--train={data}", f"--dev={data}"
        cluster = {"master": workers[:1], "worker": workers[1:]}
        tasks = ({"cluster": cluster, "task": {"type": job, "index": 0}} for job in cluster)
        return [
            start(out, options, *flags, TF_CONFIG=json.dumps(task), no_proxy="127.0.0.1")
            for out, task in zip(outs, tasks, strict=True)
        ]

    chief, other = cluster()
    wait_for_saves(chief, outs[0], random.Random(0).randrange(5, 30))
    other.kill()
    assert "Another worker has stopped" in finish(chief, 1)
    assert all("Resuming after" in finish(worker, 0) for worker in cluster())

    together = rtezoo.load(outs[0])
    assert not outs[1].exists()
    np.testing.assert_allclose(course(together), course(alone), atol=1e-4)
    for got, expected in zip(together.model.weights, alone.model.weights, strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-4)


def break_at(monkeypatch, step, fault):
    take = Stepper.__call__
    monkeypatch.setattr(
        Stepper,
        "__call__",
        lambda self, *given: fault() if given[2] == step else take(self, *given),
    )


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.slow
@pytest.mark.usefixtures("without_exports")
def test_a_ranker_resumes_with_the_same_negatives(ranker, tmp_path, monkeypatch):
    options = {**vars(ranker.model.options), "epochs": 2, "checkpoint_seconds": 0}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        break_at(patch, 10, interrupt)
        rtezoo.train("iarnn_word", out=tmp_path, verbose=False, **options)

    break_at(monkeypatch, 9, interrupt)  # It must not be taken again.
    resumed = rtezoo.train("iarnn_word", out=tmp_path, verbose=False, **options)

    assert course(resumed) == course(ranker)


@pytest.mark.slow
@pytest.mark.usefixtures("without_exports")
def test_a_nan_keeps_the_checkpoint_which_only_the_same_training_takes_up(tmp_path, monkeypatch):
    rows = sample("train", 40)
    given = {"train": rows, "dev": rows, "out": tmp_path, "verbose": False, "epochs": 2, **SMALL}
    with monkeypatch.context() as patch, pytest.raises(rtezoo.RunError, match="last good check"):
        break_at(patch, 7, lambda: Outcome(np.nan, 0, 0))
        rtezoo.train("infersent_hconvnet", **given)
    kept = (tmp_path / "rtezoo.unfinished/checkpoint.npz").read_bytes()

    for change, message in [({"seed": 1}, "seed was 0, and is 1"), ({"dev": rows[1:]}, "dev was")]:
        with pytest.raises(rtezoo.RunError, match=f"unfinished run.*{message}"):
            rtezoo.train("infersent_hconvnet", **given | change)
    with pytest.raises(rtezoo.RunError, match="holds an unfinished run"):
        rtezoo.train("feature_lr", train=rows, out=tmp_path, verbose=False)

    assert (tmp_path / "rtezoo.unfinished/checkpoint.npz").read_bytes() == kept
    run = rtezoo.train("infersent_hconvnet", **given | {"epochs": 1, "overwrite": True})
    assert len(run.metrics["history"]) == 1
