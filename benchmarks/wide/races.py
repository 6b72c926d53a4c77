"""Races one model against its twins: every job, on every kind of text, through every door."""

import collections
import contextlib
import functools
import itertools
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

import rtezoo
from benchmarks.peers.case import BATCH, Job
from benchmarks.peers.library import modules
from benchmarks.processes import Remote, resident_mb, serving
from benchmarks.timing import Timer, in_turns, one_turn, seconds
from benchmarks.twins import Field, as_case, padded
from benchmarks.wide import doors
from benchmarks.wide.entries import Entry
from benchmarks.wide.workloads import ANSWERS, LONG, SHORT, UNSEEN, Row, Workload
from rtezoo.data.layouts import Pair
from rtezoo.runtime.folder import EXPORT

Result = dict[str, Any]
"""`kind` of text, `job`, its `pairs`, and the `seconds` of each contestant; perhaps more."""

_TURNS, _CALLS = 3, {1: 50, 32: 6}  # The calls in a turn, by their number of pairs.
_SECONDS = {SHORT: 3, LONG: 0, UNSEEN: 0}  # For more than two passes of a large job.
_TRAINED = {"entailment": 2048, "ranking": 4096}  # Short pairs in a pass, at a default size.


class Race:
    """One entry on its task's workloads, by their kind. It can be run once."""

    def __init__(self, entry: Entry, workloads: Mapping[str, Workload], field: Field) -> None:
        self.entry, self.workloads, self.field = entry, workloads, field
        self.python = Remote("benchmarks.wide.doors:Python")
        self.export = Remote("benchmarks.peers.exported:Export")

    def run(self) -> dict[str, Any]:
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self.python.close)
            cleanup.callback(self.export.close)
            self.path = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "run")
            run = self._enter_twins()
            chores = {
                "save": seconds(lambda: run.save(self.path)),
                "load": self.python("open", self.path),
                "load export": self.export("open", self.path / EXPORT),
            }
            self.url = ""
            memory: dict[str, float] = {}
            if self.entry.is_wide:
                self.url, server = cleanup.enter_context(serving(self.path))
            results = self._predict(SHORT)
            memory["Python"] = self.python.peak_mb()
            if self.entry.is_wide:
                memory["HTTP"] = resident_mb(server, peak=True)
                memory["Command"] = self._commands(results)
            others = (LONG, UNSEEN) if self.entry.is_wide else ()
            results += [result for kind in others for result in self._predict(kind)]
            self.python.peak_mb()
            results.append(self._train(SHORT))
            memory["training"] = self.python.peak_mb()
            results += map(self._train, others)
            results[2]["flops"] = self.python("predicting_flops", self._many(SHORT))
        return {"results": results, "memory": memory, "chores": chores}

    def _enter_twins(self) -> "rtezoo.Run":
        """Makes the model and its twins, and checks that they agree."""
        short = self.workloads[SHORT]
        calls = short.calls(32, 2)
        if self.entry.name == "feature_lr":
            self.model, table = doors.fitter(short.rows)(), np.zeros(0)
            example = self._steps([short.rows])
            calls = [*example.batches]
        else:
            rows = (row for work in self.workloads.values() for row in work.rows)
            self.model, table = self.entry.untrained([text for row in rows for text in row[:2]])
            example = self._job(calls)
        run = rtezoo.Run(self.model)
        expected = run.decide(itertools.chain(*calls))[0]
        case = as_case(run.model, table, example)
        for peer, found in self.field.load(case, modules(case.name, short.task)).items():
            if self.entry.name == "feature_lr":  # Its solver is random, and stops early.
                assert np.abs(found - expected).mean() < 0.02
            else:
                found = softmax(found, axis=1) if run.labels else found
                np.testing.assert_allclose(found, expected, atol=1e-4, err_msg=peer)
        return run

    def _predict(self, kind: str) -> list[Result]:
        return [self._predict_few(kind, 1), self._predict_few(kind, 32), self._predict_many(kind)]

    def _predict_few(self, kind: str, size: int) -> Result:
        """Times calls of `size` pairs, each of them once: a server never sees a request twice."""
        work = self.workloads[kind]
        count = max(1, round(self.entry.share * _CALLS[size]))
        calls = work.calls(size, count * (1 + _TURNS))
        warm_up, *turns = (calls[start : start + count] for start in range(0, len(calls), count))
        is_latency = size == 1 and kind == SHORT
        peers = self.field.finalists(self._job(warm_up), 16 if size == 1 else 2, is_latency)
        for timer in self._doors(kind, warm_up).values():
            timer()
        taken: dict[str, float] = collections.defaultdict(float)
        for turn in turns:
            self.field.give(self._job(turn))
            for name, each in one_turn(self._doors(kind, turn) | peers).items():
                taken[name] += each
        return self._result(kind, str(size), size * count * _TURNS, taken)

    def _predict_many(self, kind: str) -> Result:
        """Times one call with all the pairs. The peers get them sorted, in batches."""
        pairs = self._many(kind)
        batches = [pairs] if self.entry.name == "feature_lr" else self._sorted(pairs)
        peers = self.field.finalists(
            self._job(batches)._replace(at_once=True), 4 if kind == SHORT else 2
        )
        taken = in_turns(self._doors(kind, [pairs]) | peers, _SECONDS[kind])
        return self._result(kind, "many", len(pairs), taken)

    def _many(self, kind: str) -> list[Pair]:
        work = self.workloads[kind]
        return work.calls(round(self.entry.share * len(work.rows)), 1)[0]

    def _doors(self, kind: str, calls: doors.Calls) -> dict[str, Timer]:
        timers: dict[str, Timer] = {"Python": functools.partial(self.python, "time", calls)}
        if kind == SHORT:
            timers["SavedModel"] = functools.partial(self.export, "time", calls)
        if kind == SHORT and self.url:
            timers["HTTP"] = doors.over_http(self.url, self.model.fields, calls)
        return timers

    def _job(self, batches: doors.Calls) -> Job:
        """scikit-learn takes raw text, and the other peers ids."""
        is_raw = self.entry.name == "feature_lr"
        return Job(batches if is_raw else [padded(self.model, batch) for batch in batches])

    def _sorted(self, pairs: Sequence[Pair]) -> list[Sequence[Pair]]:
        """Returns batches in which a peer pads next to nothing."""
        first, second = (
            self.model.preprocessor.ids(list(side)).lengths for side in zip(*pairs, strict=True)
        )
        if self.model.task == "ranking":  # A batch has one question.
            first = np.unique([pair[0] for pair in pairs], return_inverse=True)[1] * 4
        order = np.lexsort((second, first // 4))
        size = 125 if self.model.task == "ranking" else BATCH
        return [[pairs[n] for n in rows] for rows in np.split(order, range(size, len(order), size))]

    def _commands(self, results: Sequence[Result]) -> float:
        """Adds the seconds of one `rtezoo predict` to each result. Returns the last one's MB."""
        for result, size in zip(results, (1, 32, None), strict=True):
            cost = doors.command_line(self.path, self.model.fields, self._many(SHORT)[:size])
            result["command"] = cost.seconds
        return cost.peak_mb

    def _train(self, kind: str) -> Result:
        work, size = self.workloads[kind], self.entry.batch_size
        if self.entry.name == "feature_lr":
            self.python("prepare_fitting", work.rows)
            steps, precisions = [work.rows], ["float32"]
        else:
            pairs = size * (ANSWERS if work.task == "ranking" else 1)
            count = round(
                _TRAINED[work.task] * self.entry.share / pairs / (1 if kind == SHORT else 2)
            )
            rows = work.training(size * min(max(count, 2), len(work.rows) // pairs))
            precisions = ["mixed_bfloat16", "float32"] if self.entry.is_bound else ["float32"]
            for precision in precisions:
                steps = self.python("prepare_training", rows, size, precision)
        timers: dict[str, Timer] = {
            "Python" if p == "float32" else p: functools.partial(self.python, "time_training", p)
            for p in precisions
        }
        timers |= self.field.finalists(
            self._steps(steps), 2 if kind == SHORT and not self.entry.is_bound else 1
        )
        result = self._result(kind, "train", sum(map(len, steps)), in_turns(timers, _SECONDS[kind]))
        if kind == SHORT and self.entry.name != "feature_lr":
            result["flops"] = self.python("training_flops")
        return result

    def _steps(self, steps: Sequence[Sequence[Row]]) -> Job:
        labels = sorted({row[2] for step in steps for row in step})
        labels = list(self.model.labels) if set(labels) <= set(self.model.labels) else labels
        targets = [np.array([labels.index(row[2]) for row in step]) for step in steps]
        if self.model.task == "ranking":
            targets = [each.reshape(-1, ANSWERS) for each in targets]
        return self._job([[row[:2] for row in step] for step in steps])._replace(targets=targets)

    def _result(self, kind: str, job: str, pairs: int, taken: Mapping[str, float]) -> Result:
        rates = ", ".join(f"{name} {pairs / each:,.0f}" for name, each in taken.items())
        print(f"{self.entry.title}, {kind}, {job}: {rates}", file=sys.stderr, flush=True)
        return {"kind": kind, "job": job, "pairs": pairs, "seconds": taken}
