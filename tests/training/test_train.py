import json

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rtezoo
from rtezoo.config import MAX_TOKENS
from rtezoo.data.public import downloads
from rtezoo.tasks.base import SAMPLE
from tests.support import PAIRS, SMALL, keyed_vectors, sample

ROWS = sample("train", 60)


def quick(**arguments):
    defaults = {"train": ROWS, "epochs": 1, "verbose": False, **SMALL}
    return rtezoo.train("infersent_hconvnet", **{**defaults, **arguments})


@pytest.mark.slow
def test_a_seed_repeats_a_run_and_another_does_not(trained):
    again, other = (
        rtezoo.train("inner_attention", epochs=2, seed=seed, verbose=False, **SMALL)
        for seed in (0, 1)
    )

    np.testing.assert_array_equal(again.predict_proba(PAIRS), trained.predict_proba(PAIRS))
    assert not np.allclose(other.predict_proba(PAIRS), trained.predict_proba(PAIRS), atol=1e-3)


def test_the_run_records_its_data_and_its_best_epoch(trained):
    manifest = json.loads((trained.path / "rtezoo.json").read_text())
    metrics = json.loads((trained.path / "metrics.json").read_text())

    assert (manifest["format"], manifest["model"]) == (1, "inner_attention")
    assert manifest["options"]["units"] == 8
    assert manifest["record"]["training"]["epochs"] == 2
    assert manifest["record"]["data"]["train"]["examples"] == 600
    assert metrics["dev"]["accuracy"] == max(epoch["dev"] for epoch in metrics["history"])


def test_tensorboard_gets_each_epochs_scalars(trained):
    (file,) = (trained.path / "logs").iterdir()
    events = map(
        tf.compat.v1.Event.FromString, tf.data.TFRecordDataset(str(file)).as_numpy_iterator()
    )

    found = [(e.step, v) for e in events for v in e.summary.value if v.tag == "dev_accuracy"]

    assert {value.metadata.plugin_data.plugin_name for _, value in found} == {"scalars"}
    assert [(step, float(tf.make_ndarray(value.tensor))) for step, value in found] == [
        (epoch["epoch"], pytest.approx(epoch["dev"])) for epoch in trained.metrics["history"]
    ]


def test_a_frame_with_integer_labels_trains_with_a_held_out_dev_and_given_vectors():
    frame = pd.DataFrame([(p, h, int(y == "neutral")) for p, h, y in ROWS], columns=["a", "b", "y"])
    vectors = keyed_vectors(["frequent", "the", "rare"])
    names = {"premise": "a", "hypothesis": "b", "label": "y"}

    run = quick(train=frame, columns=names, vectors=vectors, frequent_words=1)

    assert run.labels == ("0", "1")
    assert sum(part["examples"] for part in run.record["data"].values()) == 60
    assert run.model.spec.vocabulary[: run.model.spec.pretrained] == ("frequent", "the")
    assert "rare" not in run.model.spec.vocabulary
    np.testing.assert_array_equal(run.model.embedding.pretrained, vectors.vectors[:2])


def test_several_files_are_joined_and_test_is_scored(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["premise", "hypothesis", "label"])
    frame[:20].to_csv(tmp_path / "a.csv")
    frame[20:].to_parquet(tmp_path / "b.parquet")

    run = quick(train=[tmp_path / "a.csv", tmp_path / "b.parquet"], dev=ROWS[:5], test=ROWS[:7])

    assert run.record["data"]["train"]["examples"] == 60
    assert run.metrics["test"] == run.evaluate(ROWS[:7])


def test_a_named_data_set_trains_on_its_download_and_leaves_test_alone(monkeypatch):
    splits = downloads.Files(SAMPLE / "dev.csv", SAMPLE / "test.csv", SAMPLE / "train.csv")
    monkeypatch.setattr(downloads, "fetch", lambda name, task: {"snli": splits}[name])

    run = rtezoo.train("feature_lr", data="snli", verbose=False)

    assert {k: v["source"] for k, v in run.record["data"].items()} == {
        "train": "dev.csv",
        "dev": "test.csv",
    }


LONG = [("word " * (MAX_TOKENS + 1), "h", "neutral")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"train": [("a", "b", "yes")] * 9}, "every pair is 'yes'"),
        ({"dev": [("a", "b", "maybe")]}, "unknown label 'maybe'"),
        ({"train": None, "dev": ROWS}, "need `train`"),
        ({"data": "snli"}, "either `data` or `train`"),
        ({"epoch": 3}, "Did you mean 'epochs'"),
        ({"train": ROWS + LONG, "dev": ROWS}, "limit of 4,096 tokens"),
        ({"test": LONG}, "limit of 4,096 tokens"),
    ],
)
def test_a_mistake_stops_before_training_and_leaves_no_folder(tmp_path, arguments, message):
    with pytest.raises(rtezoo.RtezooError, match=message):
        quick(out=tmp_path / "run", **arguments)

    assert not (tmp_path / "run").exists()


def test_the_recorded_dev_scores_are_those_of_the_calibrated_run(trained):
    recorded, scored = trained.metrics["dev"], trained.evaluate(sample("dev"))

    assert recorded["confusion"] == scored["confusion"]
    assert recorded["calibration_error"] == pytest.approx(scored["calibration_error"], abs=1e-5)
