import json

import pytest

import rtezoo
from rtezoo.training import strategies

CLUSTER = {"master": ["a:1"], "worker": ["b:1"], "evaluator": ["c:1"], "ps": ["d:1"]}


def place(monkeypatch, job):
    config = {"cluster": CLUSTER, "task": {"type": job, "index": 0}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(config))


@pytest.mark.parametrize(("job", "role"), [("master", "chief"), ("worker", "worker")])
def test_a_master_is_the_chief_of_its_workers(monkeypatch, job, role):
    place(monkeypatch, job)
    monkeypatch.setattr(strategies, "_join_cluster", strategies._cluster)

    cluster = strategies.choose("auto")

    assert cluster.cluster_spec().as_dict() == {"chief": ["a:1"], "worker": ["b:1"]}
    assert (cluster.task_type, cluster.task_id) == (role, 0)


@pytest.mark.parametrize("job", ["evaluator", "ps"])
@pytest.mark.parametrize("strategy", ["auto", "one_device"])
def test_a_process_that_does_not_train_writes_no_run(monkeypatch, tmp_path, job, strategy):
    monkeypatch.setitem(CLUSTER, "worker", [])
    place(monkeypatch, job)

    with pytest.raises(rtezoo.ConfigError, match=f"makes this process the {job}"):
        rtezoo.train("feature_lr", out=tmp_path / "run", strategy=strategy)

    assert not (tmp_path / "run").exists()
