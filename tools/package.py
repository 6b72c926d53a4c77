"""Rebuilds the packaged model fast_align_en.

    python tools/package.py --data=FOLDER --vectors=glove300.bin

FOLDER holds snli/ and multinli/, each with its train* and dev* files, and SNLI's test*. If it is
interrupted, the same command resumes. Its README.md, the model card, is not rewritten.
"""

from collections.abc import Sequence
from pathlib import Path

from absl import app, flags

import rtezoo
from rtezoo import pretrained
from rtezoo.cli.startup import start_tensorflow
from rtezoo.data.tables import read_rows

DATA = flags.DEFINE_string("data", None, "The folder of the data sets.", required=True)
VECTORS = flags.DEFINE_string("vectors", None, "300-d GloVe.", required=True)
WORK = flags.DEFINE_string("work", "runs/fast_align_en", "Where the labels and the run go.")

TEACHER = "hf://cross-encoder/nli-deberta-v3-xsmall"
NEW_PAIRS = {"snli": 500_000, "multinli": 20_000}
PACKAGED = pretrained.FOLDER / pretrained.WORDS
RECIPE = PACKAGED / "recipe.yaml"


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    from rtezoo.export import model_files
    from rtezoo.runtime import folder

    data, work = Path(DATA.value), Path(WORK.value)
    held_out = {
        f"{name} {split}": next(data.glob(f"{name}/{split}*"))
        for name, split in (("snli", "dev"), ("snli", "test"), ("multinli", "dev"))
    }
    labelled = [work / f"{name}.jsonl" for name in NEW_PAIRS]
    for (name, count), path in zip(NEW_PAIRS.items(), labelled, strict=True):
        if not path.exists():
            rtezoo.label(
                TEACHER,
                sorted(data.glob(f"{name}/train*")),
                out=path,
                augment=count,
                exclude=list(held_out.values()),
                vectors=VECTORS.value,
                bfloat16=True,
                truncate=True,
            )
    check_unseen(labelled, list(held_out.values()))
    if not (work / "run" / folder.MANIFEST).exists():
        rtezoo.train(
            "fast_align",
            train=labelled,
            dev=held_out["snli dev"],
            vectors=VECTORS.value,
            config=RECIPE,
            out=work / "run",
            truncate=True,  # Some copies of MultiNLI have a corrupt, endless row.
        )

    run = rtezoo.load(work / "run")
    run.model.options = type(run.model.options)(**vars(run.model.options) | {"truncate": False})
    entries = model_files.write(PACKAGED, run.model, is_compact=True)
    folder.write_manifest(PACKAGED, entries, run.record)
    scores = {name: rtezoo.loadPACKAGED.evaluate(p) for name, p in held_out.items()}
    metrics = {"dev": scores["snli dev"], "test": scores["snli test"]}
    metrics |= {"multinli_dev": scores["multinli dev"]}
    folder.write_json(PACKAGED / folder.METRICS, run.metrics | metrics)
    for name, score in scores.items():
        print(
            f"{name}: {score['accuracy']:.2%}, calibration error {score['calibration_error']:.3f}"
        )


def check_unseen(labelled: Sequence[Path], held_out: Sequence[Path]) -> None:
    """Looks at what was written: no pair is held out, and no new pair has a held-out sentence."""
    from rtezoo.distillation.augmentation import HeldOut

    held = HeldOut(row.pair for path in held_out for row in read_rows(path))
    for row in (row for path in labelled for row in read_rows(path)):
        if held.has_pair(row.pair) or (not row.label and held.has_text_of(row.pair)):
            raise SystemExit(f"{row.where} has dev or test text.")


if __name__ == "__main__":
    app.run(main)
