"""One library's peers of a model, to be timed in a process of their own."""

import importlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.harness.timing import seconds
from benchmarks.peers.case import Case, Job, Peer


class Library:
    def __init__(self) -> None:
        self.peers: dict[str, Peer] = {}
        self.job = Job([])

    def load(self, module: str, case: Case) -> dict[str, np.ndarray]:
        """Builds the module's peers for `case`, and returns each one's outputs for its example."""
        self.peers = importlib.import_module(f"benchmarks.peers.{module}").peers(case)
        return {
            name: np.concatenate([*map(peer.logits, case.example.batches)])
            for name, peer in self.peers.items()
        }

    def take(self, job: Job) -> list[str]:
        """Holds on to `job`, and returns the peers that can do it."""
        self.job = job
        return [
            name
            for name, peer in self.peers.items()
            if (job.at_once or peer.parallel_batches == 1) and (job.targets is None or peer.step)
        ]

    def time(self, name: str, most: int | None = None) -> float:
        """Returns the seconds of a pass over the job, or over `most` batches from all along it."""
        peer, job = self.peers[name], self.job
        every = max(1, len(job.batches) // most) if most else 1
        part = slice(every // 2, None, every)
        batches, step = job.batches[part], peer.step
        if job.targets is not None and step:
            targets = job.targets[part]
            return seconds(lambda: [*map(step, batches, targets)])
        if peer.parallel_batches == 1:
            return seconds(lambda: [*map(peer.logits, batches)])
        with ThreadPoolExecutor(peer.parallel_batches) as pool:
            return seconds(lambda: [*pool.map(peer.logits, batches)])
