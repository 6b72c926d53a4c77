import itertools
import json
import os
import shutil

import numpy as np
import pytest

import rtezoo
from rtezoo import RunError
from rtezoo.export import saved_model
from rtezoo.runtime.run_writer import claim
from tests.support import PAIRS, tiny


@pytest.fixture
def copy(lexical, tmp_path):
    return shutil.copytree(lexical.path, tmp_path / "run")


def retrain(out, **arguments):
    return rtezoo.train("feature_lr", out=out, verbose=False, max_patterns=5, **arguments)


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


@pytest.mark.parametrize("renames", range(1, 16, 2))
def test_a_crash_while_the_runs_change_places_is_mended_by_the_next_claim(
    copy, monkeypatch, renames
):
    rename, count = os.rename, itertools.count()
    small = rtezoo.Run(tiny("feature_lr"))
    monkeypatch.setattr(saved_model, "export", lambda model, path: path.mkdir())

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
