"""Scores entailment models on general text, and on what small ones are known to get wrong.

    python -m benchmarks.understanding --data=FOLDER/nli

It writes its table into docs/results.md.
"""

import dataclasses
import itertools
import statistics
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from absl import app, flags

import rtezoo
from benchmarks.harness.tables import markdown, write_section
from rtezoo import pretrained
from rtezoo.cli.startup import start_tensorflow
from rtezoo.data.tables import read_rows

DATA = flags.DEFINE_string("data", None, "The folder of the entailment sets.", required=True)
MODELS = flags.DEFINE_list(
    "models",
    [pretrained.TRANSFORMER, "hf://cross-encoder/nli-deberta-v3-xsmall"],
    "Runs.",
)

_PEOPLE = "the pilot", "the plumber", "Hassan", "my cousin", "the librarian", "Ingrid"
_PLACES = "Lisbon", "the harbour", "the warehouse", "Denver", "the airport", "Nairobi"
_GOODS = "tea", "the bicycle", "the piano", "cotton", "the scanner", "olive oil"
_SWAPS = {  # No wording or filler here is in tools/cross_encoder_en/roles.py.
    _PEOPLE: [
        "{} owes {} fifty dollars.",
        "It was {} who woke {} up.",
        "{} works for {}.",
        "{} lost the match to {}.",
        "{} apologised to {} after the meeting.",
        "The photo that {} took of {} is blurred.",
        "{} will teach {} to swim.",
        "{} has never forgiven {}.",
        "{} is standing behind {}.",
        "Thanks to {}, {} found a job.",
    ],
    _PLACES: [
        "The truck drove from {} to {}.",
        "{} lies north of {}.",
        "They left {} and moved to {}.",
    ],
    _GOODS: [
        "She asked for {} instead of {}.",
        "Customers like {} more than {}.",
        "{} costs twice as much as {}.",
    ],
}
_LENGTHS, _LONG_PAIRS = (250, 500), 200


def swaps() -> Iterator[tuple[str, str]]:
    for fillers, patterns in _SWAPS.items():
        for pattern, (a, b) in itertools.product(patterns, itertools.permutations(fillers, 2)):
            first, second = pattern.format(a, b), pattern.format(b, a)
            yield first[0].upper() + first[1:], second[0].upper() + second[1:]


def figures(name: str, data: Path) -> Iterator[tuple[str, str]]:
    from tools.cross_encoder_en import contexts, sets

    run, scored = rtezoo.load(name, truncate=True), sets.scored(data)
    scores = {title: run.evaluate(rows)["accuracy"] for title, rows in scored.items()}
    scores["Mean of the last three"] = statistics.mean([*scores.values()][-3:])
    unrelated = contexts.unrelated(scored, 1000, Random(0))
    scores["Unrelated sentences called neutral"] = _share(
        run, [*map(sets.pair, unrelated)], "neutral"
    )
    scores["Swapped roles not entailed"] = 1 - _share(run, [*swaps()], "entailment")
    scores["The same sentences entailed"] = _share(run, [(a, a) for a, _ in swaps()], "entailment")
    yield from ((title, f"{100 * score:.1f}") for title, score in scores.items())

    english = scored["MultiNLI matched dev"]
    for title, rows in {
        "XNLI German": [(*r.pair, r.label) for r in read_rows(data / "xnli_de/dev.jsonl.gz")],
        "XNLI Chinese": [(*r.pair, r.label) for r in read_rows(data / "xnli_zh/dev.jsonl.gz")],
        "A blank premise": [("", row["hypothesis"], row["label"]) for row in english[:500]],
        "A blank hypothesis": [(row["premise"], "", row["label"]) for row in english[:500]],
    }.items():
        shares = run.predict_proba([row[:2] for row in rows])
        right = np.array(run.labels)[shares.argmax(axis=1)] == [row[2] for row in rows]
        cell = f"{100 * right.mean():.1f} / {100 * shares.max(axis=1).mean():.1f}"
        yield f"{title}: accuracy / confidence", cell

    wikipedia = [row for row in scored["New Protocols dev"] if len(row["premise"]) < 200]
    run = _unbounded(run)
    for tokens in (0, *_LENGTHS):
        long = contexts.lengthened(wikipedia, [max(1, tokens // 28)] * _LONG_PAIRS, Random(0))
        title = f"among {tokens:,} tokens of others" if tokens else "alone"
        score = run.evaluate(long)["accuracy"]
        yield f"{_LONG_PAIRS} premises, {title}", f"{100 * score:.1f}"


def _share(run: rtezoo.Run, pairs: Sequence[tuple[str, str]], label: str) -> float:
    return run.predict(pairs).count(label) / len(pairs)


def _unbounded(run: rtezoo.Run) -> rtezoo.Run:
    model: Any = run.model
    if not hasattr(model.options, "max_tokens"):
        return run
    copy = type(model)(dataclasses.replace(model.options, max_tokens=2048), model.spec)
    copy.set_weights(model.get_weights())
    return rtezoo.Run(copy)


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    columns = []
    for name in MODELS.value:
        columns.append(dict(figures(name, Path(DATA.value))))
        print(name, columns[-1], file=sys.stderr)
    header = ["Per cent", *(f"`{name.rpartition('/')[2]}`" for name in MODELS.value)]
    rows = [[title, *(column[title] for column in columns)] for title in columns[0]]
    write_section("understanding", markdown(header, rows, len(columns)))


if __name__ == "__main__":
    app.run(main)
