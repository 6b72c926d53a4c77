"""Times one model beside its peers: every job, on every kind of text, through every interface."""

import collections
import contextlib
import functools
import itertools
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

import rtezoo
from benchmarks.comparisons import interfaces
from benchmarks.comparisons.entries import PEERS, Entry, untrained
from benchmarks.harness.processes import Remote, resident_mb, serving
from benchmarks.harness.timing import Timer, one_turn, quickest
from benchmarks.harness.workloads import ANSWERS, LONG, SHORT, UNSEEN, Row, Workload
from benchmarks.peers.case import BATCH, Job, Pairs
from benchmarks.peers.hosts import Hosts, as_case, padded
from rtezoo.runtime.folder import EXPORT

Result = dict[str, Any]
"""The `kind` of text, the `job`, its `pairs`, and the `seconds` of each contestant."""

_TURNS, _CALLS = 3, {1: 50, 32: 6}  # The calls in a turn, by their number of pairs.
_SECONDS = {SHORT: 3, LONG: 0, UNSEEN: 0}  # For more than two passes of a large job.
_TRAINED = {"entailment": 2048, "ranking": 4096}  # Short pairs in a pass, at a default size.


class Comparison:
    """One entry on its task's workloads, by their kind."""

    def __init__(self, entry: Entry, workloads: Mapping[str, Workload], peers: Hosts) -> None:
        self.entry, self.workloads, self.peers = entry, workloads, peers
        self.is_neural, self.url = entry.name != "feature_lr", ""

    def run(self) -> dict[str, Any]:
        with contextlib.ExitStack() as cleanup:
            path = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "run")
            self._build().save(path)
            self.python = cleanup.enter_context(Remote(f"{interfaces.__name__}:Python", path))
            self.export = cleanup.enter_context(
                Remote("benchmarks.comparisons.saved_model:SavedModel", path / EXPORT)
            )
            self.python.wait()
            self.export.wait()
            if self.entry.is_wide:
                self.url, server = cleanup.enter_context(serving(path))
            results, many = [*self._predict(SHORT)], self._many(SHORT)
            memory, commands = {"Python": self.python.peak_mb()}, []
            if self.entry.is_wide:
                memory["HTTP"] = resident_mb(server, peak=True)
                for size in (1, 32, None):
                    taken, memory["Command"] = interfaces.command_line(
                        path, self.model.fields, many[:size]
                    )
                    commands.append(taken)
            others = (LONG, UNSEEN) if self.entry.is_wide else ()
            results += [result for kind in others for result in self._predict(kind)]
            self.python.peak_mb()
            results.append(self._train(SHORT))
            memory["training"] = self.python.peak_mb()
            flops = self.python("flops", many) if self.is_neural else {}
            results += map(self._train, others)
        return {"results": results, "memory": memory, "commands": commands, "flops": flops}

    def _build(self) -> "rtezoo.Run":
        """Makes the model and its peers, and checks that they agree."""
        short = self.workloads[SHORT]
        if self.is_neural:
            rows = (row for work in self.workloads.values() for row in work.rows)
            texts = [text for row in rows for text in row[:2]]
            self.model, table = untrained(self.entry.name, texts, **self.entry.sizes)
            example = self._job(calls := short.calls(32, 2))
        else:
            self.model, table = interfaces.fitter(short.rows)(), np.zeros(0)
            example = self._steps([short.rows], self.model.labels)
            calls = [*example.batches]
        run = rtezoo.Run(self.model)
        expected = run.outputs([*itertools.chain(*calls)])[run.task.output]
        case = as_case(self.model, table, example)
        for peer, found in self.peers.load(case, PEERS[case.name]).items():
            if self.is_neural:
                found = softmax(found, axis=1) if run.labels else found
                np.testing.assert_allclose(found, expected, atol=1e-4, err_msg=peer)
            else:  # Its solver is random, and stops early.
                assert np.abs(found - expected).mean() < 0.02
        return run

    def _predict(self, kind: str) -> Iterator[Result]:
        yield from (self._predict_few(kind, size) for size in self.entry.call_sizes)
        yield self._predict_many(kind)

    def _predict_few(self, kind: str, size: int) -> Result:
        """Times calls of `size` pairs, each of them once: a server never sees a request twice."""
        count = max(1, round(self.entry.share * _CALLS[size]))
        calls = self.workloads[kind].calls(size, count * (1 + _TURNS))
        warm_up, *turns = (calls[start : start + count] for start in range(0, len(calls), count))
        is_latency = size == 1 and kind == SHORT
        peers = self.peers.fastest(self._job(warm_up), 16 if size == 1 else 2, is_latency)
        one_turn(self._interfaces(kind, warm_up))
        taken: dict[str, float] = collections.defaultdict(float)
        for turn in turns:
            self.peers.give(self._job(turn))
            for name, each in one_turn(self._interfaces(kind, turn) | peers).items():
                taken[name] += each
        return self._result(kind, str(size), size * count * _TURNS, taken)

    def _predict_many(self, kind: str) -> Result:
        """Times one call with all the pairs. The neural peers get them sorted, in batches."""
        pairs = self._many(kind)
        job = self._job(self._sorted(pairs) if self.is_neural else [pairs])
        peers = self.peers.fastest(job._replace(at_once=True), 4 if kind == SHORT else 2)
        taken = quickest(self._interfaces(kind, [pairs]) | peers, _SECONDS[kind])
        return self._result(kind, "many", len(pairs), taken)

    def _many(self, kind: str) -> Pairs:
        work = self.workloads[kind]
        return work.calls(max(32, round(self.entry.share * len(work.rows))), 1)[0]

    def _interfaces(self, kind: str, calls: interfaces.Calls) -> dict[str, Timer]:
        timers: dict[str, Timer] = {"Python": functools.partial(self.python, "time", calls)}
        if kind == SHORT:
            timers["SavedModel"] = functools.partial(self.export, "time", calls)
        if kind == SHORT and self.url:
            timers["HTTP"] = interfaces.over_http(self.url, self.model.fields, calls)
        return timers

    def _job(self, batches: interfaces.Calls) -> Job:
        """scikit-learn takes raw text, and the other peers ids."""
        return Job([padded(self.model, batch) for batch in batches] if self.is_neural else batches)

    def _sorted(self, pairs: Pairs) -> list[Pairs]:
        """Returns batches in which a peer pads next to nothing."""
        first, second = (
            self.model.preprocessor.ids(list(side)).lengths for side in zip(*pairs, strict=True)
        )
        if self.model.task == "ranking":  # A batch has one question.
            first = np.unique([pair[0] for pair in pairs], return_inverse=True)[1] * 4
        order = np.lexsort((second, first // 4))
        size = 125 if self.model.task == "ranking" else BATCH
        return [[pairs[n] for n in rows] for rows in np.split(order, range(size, len(order), size))]

    def _train(self, kind: str) -> Result:
        work, size = self.workloads[kind], self.entry.batch_size
        if self.is_neural:
            pairs = size * work.unit
            wanted = _TRAINED[work.task] * self.entry.share / (1 if kind == SHORT else 2)
            count = min(max(round(wanted / pairs), 2), len(work.rows) // pairs)
            steps = self.python("prepare_training", work.training(size * count), size)
        else:
            self.python("prepare_fitting", work.rows)
            steps = [work.rows]
        job = self._steps(steps, sorted({row[2] for step in steps for row in step}))
        peers = self.peers.fastest(job, 2 if kind == SHORT and self.entry.share == 1 else 1)
        timers: dict[str, Timer] = {"Python": functools.partial(self.python, "time_training")}
        timers |= peers
        return self._result(kind, "train", sum(map(len, steps)), quickest(timers, _SECONDS[kind]))

    def _steps(self, steps: Sequence[Sequence[Row]], labels: Sequence[str]) -> Job:
        targets = [np.array([labels.index(row[2]) for row in step]) for step in steps]
        if self.model.task == "ranking":
            targets = [each.reshape(-1, ANSWERS) for each in targets]
        return self._job([[row[:2] for row in step] for step in steps])._replace(targets=targets)

    def _result(self, kind: str, job: str, pairs: int, taken: Mapping[str, float]) -> Result:
        rates = ", ".join(f"{name} {pairs / each:,.0f}" for name, each in taken.items())
        print(f"{self.entry.title}, {kind}, {job}: {rates}", file=sys.stderr, flush=True)
        return {"kind": kind, "job": job, "pairs": pairs, "seconds": taken}
