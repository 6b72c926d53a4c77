"""`label`: a teacher's answers to given and to new pairs, as a table to train on."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rtezoo import pretrained
from rtezoo.data.labels import LabelTally
from rtezoo.data.layouts import QUESTIONS
from rtezoo.data.tables import Source, separate
from rtezoo.distillation import augmentation
from rtezoo.distillation.augmentation import HeldOut
from rtezoo.distillation.tables import Entry, read_entries, read_held_out, taught_rows
from rtezoo.distillation.teachers import Answers, open_teacher
from rtezoo.errors import ConfigError, DataError, argument
from rtezoo.formats import writers
from rtezoo.formats.files import check_output
from rtezoo.progress import log, notices
from rtezoo.runtime.run import Run
from rtezoo.text.labels import label_key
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
        data: Training pairs, with or without labels.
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
        layout = opened.task.layout
        table = {"columns": columns, "code_page": code_page}
        held_out = HeldOut() if exclude is None else read_held_out(exclude, layout, table)
        entries = read_entries(data, layout, opened.truncates, table)
        if opened.labels:
            _check_labels(entries, opened.labels, LabelTally(label_map))
        entries = _without(entries, held_out)
        entries += _augmented(entries, augment, vectors, seed, held_out, layout is QUESTIONS)
        with Answers(path, opened, [entry.pair for entry in entries]) as answers:
            rows = taught_rows(
                entries, answers.finish(verbose), opened.labels, layout, columns or {}
            )
            writers.write_rows(rows, path)
        log.info(f"Wrote {len(entries):,} pairs to {path}")
    return path


def _check_labels(entries: Sequence[Entry], theirs: Sequence[str], tally: LabelTally) -> None:
    """Finds before the teacher's work what training would find after it."""
    known = {label_key(tally.name(each)) for each in theirs}
    for spelling in dict.fromkeys(entry.label for entry in entries):
        if (name := tally.name(spelling)) and label_key(name) not in known:
            raise DataError(
                f"The data has the label {name!r}, and the teacher only {list(theirs)}. Give both "
                f"the same names, as in {argument('label_map', {theirs[0]: name})}, here and "
                "to train."
            )


def _without(entries: list[Entry], held_out: HeldOut) -> list[Entry]:
    kept = [entry for entry in entries if not held_out.has_pair(entry.pair)]
    if not kept:
        raise DataError("Every pair is in `exclude`. Give the training pairs as `data`.")
    gold, gone = sum(bool(entry.label) for entry in kept), len(entries) - len(kept)
    log.info(f"data: {len(kept):,} pairs, {gold:,} with a label; {gone:,} excluded")
    return kept


def _augmented(
    entries: Sequence[Entry],
    count: int,
    vectors: VectorSource | None,
    seed: int,
    held_out: HeldOut,
    keep_first: bool,
) -> list[Entry]:
    if not count:
        return []
    made = augmentation.augment(
        [entry.pair for entry in entries],
        count,
        word_vectors.resolve(pretrained.FOLDER if vectors is None else vectors),
        seed=seed,
        held_out=held_out,
        keep_first=keep_first,
    )
    new = [
        Entry((each.first, each.second), "", entries[each.seed].question_id, each.kind)
        for each in made
    ]
    note = "; the data gives no more" if len(new) < count else ""
    log.info(f"augmentation: {len(new):,} new pairs{note}")
    return new
