import itertools
import json
import os
import shutil

import numpy as np
import pytest
import tensorflow as tf

import rtezoo
from rtezoo import RunError
from rtezoo.export import saved_model
from rtezoo.runtime.run_writer import claim
from rtezoo.tasks.base import SAMPLE
from tests.support import PAIRS, columns, tiny


@pytest.fixture
def copy(lexical, tmp_path):
    return shutil.copytree(lexical.path, tmp_path / "run")


def retrain(out, **arguments):
    return rtezoo.train("feature_lr", out=out, verbose=False, max_patterns=5, **arguments)


@pytest.mark.usefixtures("without_exports")
def test_a_finished_run_is_replaced_only_on_request_and_other_files_stay(copy):
    (copy / "notes.txt").write_text("mine")

    with pytest.raises(RunError, match="holds a finished run"):
        retrain(copy)
    retrain(copy, overwrite=True)

    assert len(rtezoo.load(copy).model.spec.vocabulary) == 5
    assert sorted(entry.name for entry in copy.iterdir()) == [
        "metrics.json",
        "model.weights.h5",
        "notes.txt",
        "rtezoo.json",
        "saved_model",
        "vocabulary.json",
    ]


def test_a_failed_overwrite_leaves_the_old_run(copy, lexical, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(saved_model, "export", full_disk)

    with pytest.raises(RunError, match="No space left"):
        retrain(copy, overwrite=True)

    np.testing.assert_array_equal(
        rtezoo.load(copy).predict_proba(PAIRS), lexical.predict_proba(PAIRS)
    )


@pytest.mark.parametrize("renames", [1, 2, 5, 9, 12])
@pytest.mark.usefixtures("without_exports")
def test_a_crash_while_the_runs_change_places_is_mended_by_the_next_claim(
    copy, monkeypatch, renames
):
    rename, count = os.rename, itertools.count()
    small = rtezoo.Run(tiny("feature_lr"))

    def dying(source, target):
        if next(count) >= renames:
            raise SystemExit
        return rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit), claim(copy, True) as place:
        patch.setattr(os, "rename", dying)
        small.save_to(place)
    if renames > 1:
        with pytest.raises(RunError, match="is not finished"):
            rtezoo.load(copy)
    with pytest.raises(RunError, match="holds a finished run"):
        retrain(copy)

    np.testing.assert_allclose(rtezoo.load(copy).predict_proba(PAIRS), small.predict_proba(PAIRS))
    assert not (copy / "rtezoo.unfinished").exists()


def test_files_that_are_not_a_runs_are_never_replaced(tmp_path):
    (tmp_path / "logs").mkdir()

    with pytest.raises(RunError, match="its logs is in the way"):
        retrain(tmp_path, overwrite=True)


def test_two_writers_cannot_share_a_folder(tmp_path):
    with claim(tmp_path, overwrite=False), pytest.raises(RunError, match="another process"):
        retrain(tmp_path)


@pytest.mark.parametrize("part", ["rtezoo.json", "model.weights.h5", "vocabulary.json"])
def test_a_truncated_run_is_refused_by_name(copy, part):
    (copy / part).write_bytes((copy / part).read_bytes()[:100])

    with pytest.raises(RunError, match=f"{copy}: the run is damaged"):
        rtezoo.load(copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "Upgrade rtezoo"), ({"model": "os:system"}, "There is no model 'os:system'")],
)
def test_a_newer_format_or_an_unregistered_model_is_refused(copy, change, message):
    manifest = json.loads((copy / "rtezoo.json").read_text())
    (copy / "rtezoo.json").write_text(json.dumps(manifest | change))

    with pytest.raises(RunError, match=message):
        rtezoo.load(copy)


def test_the_users_files_among_a_runs_own_outlast_it(copy):
    mine = [copy / name for name in ("logs/a.csv", "saved_model/notes", "saved_model/1/x/y")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        shutil.copy(SAMPLE / "dev.csv", path)
    (old_events := copy / "logs/events.out.tfevents.1.host.2.0.v2").touch()

    run = retrain(copy, train=mine[0], overwrite=True)

    assert {path.read_bytes() for path in mine} == {(SAMPLE / "dev.csv").read_bytes()}
    assert not old_events.exists()
    served = tf.saved_model.load(str(copy / "saved_model/1")).signatures["serving_default"]
    outputs = served(**{name: tf.constant(texts) for name, texts in columns(PAIRS).items()})
    np.testing.assert_allclose(outputs["probabilities"], run.predict_proba(PAIRS), atol=1e-6)


def test_the_sample_does_not_replace_a_run_of_other_data(copy):
    manifest = json.loads((copy / "rtezoo.json").read_text())
    manifest["record"]["data"]["train"]["sha256"] = "0" * 64
    (copy / "rtezoo.json").write_text(before := json.dumps(manifest))

    with pytest.raises(RunError, match="holds a run of other data"):
        retrain(copy, overwrite=True)

    assert (copy / "rtezoo.json").read_text() == before


def test_the_sample_does_not_replace_an_unfinished_run_of_other_data(tmp_path):
    (checkpoint := tmp_path / "rtezoo.unfinished/checkpoint.npz").parent.mkdir()
    np.savez(checkpoint, json.dumps({"identity": {"train": "9,000 pairs (0123456789ab)"}}))

    with pytest.raises(RunError, match="holds a run of other data"):
        retrain(tmp_path, overwrite=True)

    assert checkpoint.exists()


def test_a_run_never_replaces_one_that_it_is_made_from(trained, lexical, tmp_path):
    member = shutil.copytree(trained.path, tmp_path / "member")
    (link := tmp_path / "link").symlink_to(member)
    given = {"out": link, "overwrite": True, "verbose": False}

    for make in (
        lambda: rtezoo.vote([lexical, member], **given),
        lambda: rtezoo.vote([lexical, rtezoo.load(member)], **given),
        lambda: rtezoo.train(init=member, epochs=1, **given),
        lambda: rtezoo.train("infersent_gru", vectors=member, epochs=1, **given),
    ):
        with pytest.raises(rtezoo.ConfigError, match="would replace the input"):
            make()

    assert (member / "rtezoo.json").read_bytes() == (trained.path / "rtezoo.json").read_bytes()
