"""Which devices a training runs on, and how its processes agree."""

import contextlib
import functools
import json
import os
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from rtezoo.errors import ConfigError, RunError, suggest

Cluster: TypeAlias = tf.distribute.cluster_resolver.SimpleClusterResolver

NAMES = ("auto", "one_device", "mirrored", "multi_worker")
_LOST = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
    tf.errors.FailedPreconditionError,
)


def choose(name: str | tf.distribute.Strategy) -> tf.distribute.Strategy:
    """Returns the strategy of that name. `auto` looks at `TF_CONFIG`, then at the visible GPUs."""
    if not isinstance(name, str):
        return name
    if name not in NAMES:
        raise ConfigError(f"There is no strategy {name!r}. {suggest(name, NAMES)}")
    cluster = _cluster()
    gpus = tf.config.get_visible_devices("GPU")
    if name == "multi_worker" or (name == "auto" and _size(cluster) > 1):
        return _join_cluster()
    if name == "mirrored" or (name == "auto" and len(gpus) > 1):
        return _mirror("GPU" if gpus else "CPU")
    if name == "one_device":
        return tf.distribute.OneDeviceStrategy("GPU:0" if gpus else "CPU:0")
    return tf.distribute.get_strategy()


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Tells whether this process writes the run: the cluster's chief, or else its first worker."""
    return strategy.extended.should_checkpoint if _spans_processes(strategy) else True


def from_chief(strategy: tf.distribute.Strategy, message: bytes) -> bytes:
    """Returns the chief's `message` in every process. All must call it at the same point."""
    if not _spans_processes(strategy):
        return message

    def spread(values: np.ndarray) -> np.ndarray:
        def share(replica: tf.distribute.experimental.ValueContext) -> tf.Tensor:
            return tf.constant(values * (replica.replica_id_in_sync_group == 0))

        shares = strategy.experimental_distribute_values_from_function(share)
        return strategy.reduce("sum", shares, axis=None).numpy()

    (size,) = spread(np.array([len(message)], np.int64))
    words = np.frombuffer(message[:size].ljust(size // 8 * 8 + 8, b"\0"), np.int64)
    return spread(words).tobytes()[:size]


@contextlib.contextmanager
def naming_lost_workers(strategy: tf.distribute.Strategy) -> Iterator[None]:
    try:
        yield
    except _LOST as error:
        if not _spans_processes(strategy):
            raise
        raise RunError(
            f"Another worker has stopped or cannot be reached ({type(error).__name__}). Mend any "
            "fault that it reported and start them all again: they resume from the checkpoint."
        ) from error


def _spans_processes(strategy: tf.distribute.Strategy) -> bool:
    is_collective = isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
    return is_collective and strategy.num_replicas_in_sync > len(strategy.extended.worker_devices)


def _cluster() -> Cluster:
    """Returns the training processes of `TF_CONFIG`, and checks that this is one of them."""
    text = os.environ.get("TF_CONFIG", "").strip() or "{}"
    try:
        config = json.loads(text)
        listed, task = config.get("cluster", {}), config.get("task", {})
        chief = [*listed.get("chief", []), *listed.get("master", [])]  # Its older name.
        jobs = {"chief": chief, "worker": [*listed.get("worker", [])]}
        job, index = {"master": "chief"}.get(task.get("type"), task.get("type")), 0
        if job in jobs and len(chief) + len(jobs["worker"]) > 1:
            index = range(len(jobs[job])).index(int(task["index"]))
        if len(chief) > 1 or (job is None and len(chief) + len(jobs["worker"]) > 1):
            raise ValueError
    except (ValueError, TypeError, KeyError, AttributeError):
        raise ConfigError(
            f"TF_CONFIG is {text[:200]!r}. Expected JSON such as "
            '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}.'
        ) from None
    if job not in (None, *jobs):
        raise ConfigError(
            f"TF_CONFIG makes this process the {job}, but only a chief (or master) and workers "
            "train, and they score dev themselves. Take it out of the job."
        )
    return Cluster(
        tf.train.ClusterSpec({name: hosts for name, hosts in jobs.items() if hosts}),
        task_type=job,
        task_id=index,
        num_accelerators={"GPU": len(tf.config.get_visible_devices("GPU"))},
        rpc_layer=config.get("rpc_layer"),
    )


def _size(cluster: Cluster) -> int:
    return sum(map(len, cluster.cluster_spec().as_dict().values()))


@functools.cache  # A second one would reuse the first one's collective keys, and fail.
def _mirror(kind: str) -> tf.distribute.Strategy:
    return tf.distribute.MirroredStrategy([d.name for d in tf.config.list_logical_devices(kind)])


@functools.cache
def _join_cluster() -> tf.distribute.Strategy:
    if not _size(cluster := _cluster()):
        raise ConfigError("`strategy='multi_worker'` needs TF_CONFIG to list the workers.")
    try:
        return tf.distribute.MultiWorkerMirroredStrategy(cluster)
    except (RuntimeError, ValueError, tf.errors.OpError) as error:
        raise RunError(
            f"Cannot join the cluster of TF_CONFIG: {error}\nIn Python, train before anything else "
            "uses TensorFlow, or make the strategy first and pass it."
        ) from error
