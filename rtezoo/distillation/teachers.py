"""Opens a teacher, and collects its answers so that an interruption loses few of them."""

import fcntl
import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from rtezoo.data.layouts import Pair
from rtezoo.data.tables import Row
from rtezoo.errors import ConfigError, RunError, UnsupportedError
from rtezoo.models.transformers.base import TransformerModel
from rtezoo.models.transformers.loading import as_teacher
from rtezoo.progress import bar, log
from rtezoo.runtime.batching import accepts
from rtezoo.runtime.run import ColumnNames, Run, load
from rtezoo.tasks.base import Task
from rtezoo.training.initialization import digest

_CHUNK = 2048  # Pairs between saves.
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")


class Teacher(Protocol):
    """Answers pairs with `(pairs, labels)` probabilities or, without labels, one score each."""

    task: Task
    labels: tuple[str, ...]
    identity: str  # It differs if the weights do.

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray: ...

    def columns(self, given: ColumnNames) -> ColumnNames:
        """Returns `given`, or else any that it remembers from its training."""

    def check_lengths(self, rows: Sequence[Row]) -> None:
        """Refuses the first row that it cannot read whole, unless it has been told to cut them."""

    def fits(self, pairs: Sequence[Pair]) -> Iterable[bool]:
        """Tells the same of new pairs, each of whose texts is about as long as a checked one."""


class _RunTeacher:
    def __init__(self, run: Run, bfloat16: bool) -> None:
        self.run, self.labels, self.task = run, run.labels, run.task
        model = run.model
        self.identity = f"{digest(model.get_weights())} {model.options} {model.spec} {bfloat16}"
        if isinstance(model, TransformerModel):
            self.run = Run(as_teacher(model, "bfloat16" if bfloat16 else "float32"), run.record)

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self.run.outputs(pairs)[self.task.output].reshape(len(pairs), -1)

    def columns(self, given: ColumnNames) -> ColumnNames:
        return self.run.columns(given)

    def check_lengths(self, rows: Sequence[Row]) -> None:
        self.run.check_rows(rows)

    def fits(self, pairs: Sequence[Pair]) -> Iterable[bool]:
        return accepts(self.run.predictor, pairs)


def open_teacher(teacher: Run | str | os.PathLike[str], bfloat16: bool, truncate: bool) -> Teacher:
    """A name such as `owner/model` that is no folder is looked for at Hugging Face."""
    if isinstance(teacher, Run):
        return _RunTeacher(teacher, bfloat16)
    name = os.fspath(teacher)
    if _HUB_NAME.fullmatch(name) and not Path(name).parent.exists():
        name = f"hf://{name}"
    try:
        return _RunTeacher(load(name, truncate=truncate), bfloat16)
    except UnsupportedError as refusal:
        try:
            from rtezoo.distillation.cross_encoder import CrossEncoder
        except ModuleNotFoundError as error:
            raise ConfigError(
                f"{refusal} As a teacher it can run on {error.name}: in rtezoo's clone, run pip "
                "install '.[teacher]'."
            ) from error
    return CrossEncoder(name, bfloat16, truncate)


class TeacherOutputs:
    """The answers so far, in a file beside `out` that is named after the teacher and the pairs."""

    def __init__(self, out: Path, teacher: Teacher, pairs: Sequence[Pair]) -> None:
        self.teacher, self.pairs = teacher, pairs
        job = hashlib.sha256(teacher.identity.encode())
        for start in range(0, len(pairs), _CHUNK):
            job.update(json.dumps(pairs[start : start + _CHUNK]).encode())
        self.path = out.with_name(f"{out.name}.{job.hexdigest()[:12]}.unfinished")

    def __enter__(self) -> "TeacherOutputs":
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.file = self.path.open("ab")
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.file.close()
            raise RunError(f"{self.path}: another process is labelling these pairs.") from None
        return self

    def __exit__(self, fault: object, *_: object) -> None:
        self.file.close()
        if fault is None or not self.path.stat().st_size:
            self.path.unlink()

    def finish(self, verbose: bool) -> np.ndarray:
        """Asks the teacher what it has not yet answered, and returns all its answers."""
        row_bytes, total = 4 * (len(self.teacher.labels) or 1), len(self.pairs)
        done = self.path.stat().st_size // (row_bytes * _CHUNK) * _CHUNK
        self.file.truncate(done * row_bytes)
        if done:
            log.info(f"Resuming after {done:,} of {total:,} pairs.")
        with bar("labelling", verbose) as shown:
            task = shown.add_task("", total=total, completed=done)
            for start in range(done, total, _CHUNK):
                answers = self.teacher(self.pairs[start : start + _CHUNK])
                self.file.write(answers.astype("<f4").tobytes())
                self.file.flush()
                os.fsync(self.file.fileno())
                shown.advance(task, len(answers))
        return np.fromfile(self.path, "<f4").reshape(total, -1)
