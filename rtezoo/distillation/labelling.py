"""`label`: a teacher's answers to given and to new pairs, as a table to train on."""

import os
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from rtezoo import pretrained
from rtezoo.data.tables import Source, separate
from rtezoo.distillation import augmentation
from rtezoo.distillation.augmentation import HeldOut
from rtezoo.distillation.tables import (
    OutputRow,
    read_held_out,
    read_training_rows,
    with_teacher_outputs,
)
from rtezoo.distillation.teachers import Teacher, TeacherOutputs, open_teacher
from rtezoo.errors import ConfigError, DataError
from rtezoo.formats import writers
from rtezoo.formats.files import check_output
from rtezoo.progress import log, notices
from rtezoo.runtime.run import Run
from rtezoo.text.vectors import VectorSource
from rtezoo.training import word_vectors


def label(
    teacher: Run | str | os.PathLike[str],
    data: Source,
    *,
    out: str | os.PathLike[str],
    augment: int = 0,
    exclude: Source | None = None,
    vectors: VectorSource | None = None,
    seed: int = 0,
    bfloat16: bool = False,
    truncate: bool = False,
    columns: Mapping[str, str] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    code_page: str | None = None,
    overwrite: bool = False,
    verbose: bool = True,
) -> Path:
    """Writes pairs with a teacher's answers, for `train`. If interrupted, the same call resumes.

    Args:
        teacher: A run, its folder or packaged name, or a Hugging Face cross-encoder's.
        data: Training pairs, with or without labels. Of a split column, only the train rows.
        out: A .jsonl, .csv or .tsv file.
        augment: How many new pairs to make from `data`.
        exclude: The dev and test pairs. They are left out, and their sentences seed no new pair.
        vectors: Word vectors that find like words and sentences. By default, the packaged model's.
        seed: Decides the new pairs.
        bfloat16: Run a cross-encoder in 16 bits.
        truncate: Let a teacher given by name cut a text that is too long, and not refuse it.
        label_map: As for `train`: it must make the data's labels and the teacher's agree.
        columns, code_page, overwrite, verbose: As in `train`.
    """
    path = check_output(out, overwrite, [*separate(data), *separate(exclude), vectors])
    writers.check_name(path)
    if augment < 0 or seed < 0:
        raise ConfigError(f"`augment` and `seed` cannot be negative, but got {augment}, {seed}.")
    with notices(verbose):
        opened = open_teacher(teacher, bfloat16, truncate)
        task, reading = opened.task, {"columns": opened.columns(columns), "code_page": code_page}
        rows, kept_out = read_training_rows(data, opened, label_map, **reading)
        kept_out += () if exclude is None else read_held_out(exclude, task, **reading)
        held_out = HeldOut(kept_out)
        rows = _without(rows, held_out)
        rows += _augmented(rows, augment, vectors, seed, held_out, opened)
        with TeacherOutputs(path, opened, [row.pair for row in rows]) as answers:
            outputs = answers.finish(verbose)
            table = with_teacher_outputs(rows, outputs, opened.labels, task.layout, columns or {})
            writers.write_rows(table, path)
        log.info(f"Wrote {len(rows):,} pairs to {path}")
    return path


def _without(rows: list[OutputRow], held_out: HeldOut) -> list[OutputRow]:
    kept = [row for row in rows if not held_out.has_pair(row.pair)]
    if not kept:
        raise DataError("Every pair is in `exclude`. Give the training pairs as `data`.")
    gold, gone = sum(bool(row.label) for row in kept), len(rows) - len(kept)
    log.info(f"data: {len(kept):,} pairs, {gold:,} with a label; {gone:,} excluded")
    return kept


def _augmented(
    rows: Sequence[OutputRow],
    count: int,
    vectors: VectorSource | None,
    seed: int,
    held_out: HeldOut,
    teacher: Teacher,
) -> list[OutputRow]:
    if not count:
        return []
    made = augmentation.augment(
        [row.pair for row in rows],
        count,
        word_vectors.resolve(pretrained.FOLDER / pretrained.WORDS if vectors is None else vectors),
        seed=seed,
        held_out=held_out,
        keep_first=teacher.task.groups_by_first,
    )
    new = [
        OutputRow((each.first, each.second), "", rows[each.seed].question_id, each.kind)
        for each in made
    ]
    note = "; the data gives no more" if len(new) < count else ""
    kept = [*compress(new, teacher.fits([row.pair for row in new]))]
    if len(kept) < len(new):
        note += f"; {len(new) - len(kept):,} more were too long for the teacher"
    log.info(f"augmentation: {len(kept):,} new pairs{note}")
    return kept
