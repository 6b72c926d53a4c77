"""Rebuilds the packaged model cross_encoder_en, all but its model card.

    python -m tools.cross_encoder_en --data=FOLDER

FOLDER holds the sets that `sets.py` names. If it is interrupted, the same command resumes.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

from absl import app, flags

import rtezoo
from rtezoo import pretrained
from rtezoo.cli.startup import start_tensorflow
from rtezoo.runtime import folder

DATA = flags.DEFINE_string("data", None, "The folder of the data sets.", required=True)
WORK = flags.DEFINE_string("work", "runs/cross_encoder_en", "Where the labels and the run go.")

START = "hf://cross-encoder/nli-deberta-v3-xsmall"
TEACHER = "hf://MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
PACKAGED = pretrained.FOLDER / pretrained.TRANSFORMER
_SENTENCES = [2] * 250 + [3] * 200 + [5] * 150 + [9] * 130 + [15] * 170  # Of the longer premises.


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    from rtezoo.ops.devices import has_bfloat16
    from tools.cross_encoder_en import edits, sets

    work = Path(WORK.value)
    training, selection = sets.training_and_selection(Path(DATA.value))
    if not (labelled := work / "labelled.jsonl").exists():
        rows = [row for name, count in sets.TAUGHT.items() for row in training[name][:count]]
        rows += edits.edited(rows, 400, Random(0))
        rtezoo.label(TEACHER, rows, out=labelled, bfloat16=has_bfloat16(), truncate=True)
    start = rtezoo.load(START)
    if not (work / "run" / folder.MANIFEST).exists():
        rtezoo.train(
            init=in_few_bits(start, work / "start.npz"),
            train=with_made_pairs(labelled, training, work / "train.jsonl"),
            dev=selection,
            config=PACKAGED / "recipe.yaml",
            out=work / "run",
        )
    package(rtezoo.load(work / "run"), rtezoo.load(START))


def in_few_bits(run: rtezoo.Run, scratch: Path) -> rtezoo.Run:
    """Rounds the weights as the package will, so that training adapts to the rounded pieces."""
    from rtezoo.export import compact

    compact.write(run.model, scratch)
    compact.read(run.model, scratch)
    return run


def with_made_pairs(labelled: Path, training: Mapping[str, list], out: Path) -> Path:
    from tools.cross_encoder_en import contexts, roles, sets

    random = Random(1)
    rows = [json.loads(line) for line in labelled.read_bytes().splitlines()]
    wikipedia = [row["premise"] for row in training["new_protocols"]]
    stated = [row for row in rows if row["label"] and row["premise"].endswith(".")]
    rows += (row for name in training for row in training[name][sets.TAUGHT.get(name, 0) :])
    rows += contexts.unrelated(training, 4000, random)
    rows += contexts.lengthened(stated, _SENTENCES, random)
    rows += contexts.unreadable(stated, 1400, random)
    rows += roles.from_patterns(3000, random)
    rows += roles.from_sentences([*dict.fromkeys(wikipedia)], 1000)
    out.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")
    return out


def package(run: rtezoo.Run, start: rtezoo.Run) -> None:
    """The pieces are written from the start's own, which round to those that training saw."""
    from rtezoo.export import model_files

    run.model.encoder.pieces.set_weights(start.model.encoder.pieces.get_weights())
    entries = model_files.write(PACKAGED, run.model, is_compact=True)
    entries["options"] |= {"truncate": False, "blank": "unsure"}
    for part in run.record["data"].values():
        part["source"] = "See README.md"
    folder.write_manifest(PACKAGED, entries, run.record)
    folder.write_json(PACKAGED / folder.METRICS, run.metrics)


if __name__ == "__main__":
    app.run(main)
