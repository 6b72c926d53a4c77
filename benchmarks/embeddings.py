"""Measures sentence vectors: the transfer table, the probe's speed and the encoder's speed.

    python -m benchmarks.embeddings --data=DIR,DIR --vectors=F --runs=SNLI=RUN,SNLI+MultiNLI=RUN

The first run, an `infersent_bilstm_max`, is the one that is timed, and left untrained. Scores under
--work are kept.
"""

import functools
import time
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

import rtezoo
from benchmarks.harness.cache import cached
from benchmarks.harness.tables import markdown, minutes, write_section
from benchmarks.harness.timing import quickest, seconds
from benchmarks.peers.case import BATCH, Case, Job
from rtezoo.cli.common import mapping
from rtezoo.cli.startup import start_tensorflow
from rtezoo.cli.tables import transfer_rows

DATA = flags.DEFINE_list("data", None, "The folders of the transfer tasks.", required=True)
VECTORS = flags.DEFINE_string("vectors", None, "300-d GloVe.", required=True)
RUNS = flags.DEFINE_list("runs", None, "TITLE=RUN for each trained encoder.", required=True)
WORK = flags.DEFINE_string("work", "runs/embeddings", "Where the scores go.")
PARTS = flags.DEFINE_list("parts", "transfer,probe,speed", "What to measure.")

_SENTENCES, _SECONDS = 2048, 15


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    runs = {title: rtezoo.load(path) for title, path in mapping("runs", RUNS.value, "=").items()}
    parts = {"transfer": transfer_table, "probe": probe_speed, "speed": encoder_speed}
    for part in PARTS.value:
        write_section("transfer" if part == "transfer" else f"embedding {part}", parts[part](runs))


def transfer_table(runs: dict[str, Any]) -> str:
    from rtezoo.analysis.transfer.controls import untrained

    encoders = {"Averaged GloVe": None, "Untrained": untrained(next(iter(runs.values()))), **runs}

    def score(encoder: Any) -> tuple[Any, float]:
        began, vectors = time.perf_counter(), None if encoder else VECTORS.value
        return rtezoo.transfer(encoder, DATA.value, vectors=vectors), time.perf_counter() - began

    columns = [
        cached(Path(WORK.value, f"{title}.json"), functools.partial(score, encoder))
        for title, encoder in encoders.items()
    ]
    times = [minutes(taken) for _, taken in columns]
    rows = [*transfer_rows([results for results, _ in columns]), ["All", "time, min:s", *times]]
    return markdown(["Task", "Score", *encoders], rows, len(encoders))


def probe_speed(runs: dict[str, Any]) -> str:
    """Times MR's nested cross-validation against scikit-learn's own, on the same folds and grid."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score

    from rtezoo.analysis.transfer import probes, protocols, suite

    examples = suite.read_tasks(DATA.value, ["MR"])
    (splits,) = suite.encode_tasks(next(iter(runs.values())).embed, examples)
    x, y = splits["all"].features, splits["all"].gold

    def plain(jobs: int | None) -> float:
        inner = StratifiedKFold(3, shuffle=True, random_state=probes.SEED)
        search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": protocols.NARROW}, cv=inner)
        outer = probes.stratified(y, protocols.OUTER_FOLDS)
        return cross_val_score(search, x, y, cv=outer, n_jobs=jobs).mean()

    contestants: dict[str, Callable[[], float]] = {
        "rtezoo": lambda: protocols.nested(splits, 3)["accuracy"],
        "`GridSearchCV`": lambda: plain(None),
        "`GridSearchCV`, an outer fold a core": lambda: plain(-1),
    }
    results = {}
    for name, work in contestants.items():
        began = time.perf_counter()
        results[name] = work(), time.perf_counter() - began
    rows = (
        [name, f"{100 * accuracy:.2f}", f"{taken:.1f}", f"{taken / results['rtezoo'][1]:.1f}x"]
        for name, (accuracy, taken) in results.items()
    )
    return markdown([f"MR, {x.shape[1]}-d", "Accuracy", "Seconds", "rtezoo's lead"], rows, 3)


def encoder_speed(runs: dict[str, Any]) -> str:
    """Times the first run from raw text, its peers in other libraries, and a small transformer."""
    from benchmarks.peers import minilm
    from benchmarks.peers.hosts import Hosts
    from rtezoo.analysis.transfer import protocols, suite

    run, examples = next(iter(runs.values())), suite.read_tasks(DATA.value, ["STS-B"])
    pool = sorted({text for column in examples["STS-B"]["train"].columns for text in column})
    texts = [pool[n] for n in np.random.default_rng(0).permutation(len(pool))[:_SENTENCES]]
    case, expected = _encoder_case(run, texts)
    transformer = minilm.encoder()
    timers: dict[str, Any] = {
        f"rtezoo `{run.model.name}`": lambda: seconds(lambda: run.embed(texts)),
        minilm.TITLE: lambda: seconds(lambda: transformer(texts)),
    }
    hosts = Hosts()
    for peer, vectors in hosts.load(case, ("in_torch", "in_onnx")).items():
        np.testing.assert_allclose(vectors, expected, atol=1e-4, err_msg=peer)
    peers = hosts.fastest(case.example, 4, each_library=True)
    timers |= peers
    rates = {name: len(texts) / taken for name, taken in quickest(timers, _SECONDS).items()}

    def quality(encoder: Any) -> list[str]:
        (splits,) = suite.encode_tasks(encoder, examples)
        scores = protocols.relatedness(splits, 3), protocols.similarity({"": splits["test"]}, 3)
        return [f"{each['spearman']:.3f}" for each in scores]

    ours, small = list(rates)[:2]
    scores = {ours: quality(run.embed), small: quality(transformer)}
    rows = (
        [
            name,
            f"{rates[name]:,.0f}",
            f"{rates[ours] / rates[name]:.1f}x",
            *scores.get(name, ["the same"] * 2),
        ]
        for name in (ours, *peers, small)
    )
    header = ["Encoder", "Sentences/s", "rtezoo's lead", "STS-B, probe", "STS-B, cosine"]
    return markdown(header, rows, 4)


def _encoder_case(run: Any, texts: list[str]) -> tuple[Case, np.ndarray]:
    """The peers take pairs, so each gets the sentences sorted by length, two batches at a time."""
    from benchmarks.peers.hosts import as_case, padded
    from rtezoo.ops.sequences import Sequences

    ids = run.model.preprocessor.ids(texts)
    ordered = [texts[n] for n in np.argsort(ids.lengths, kind="stable")]
    halves = [ordered[start : start + BATCH] for start in range(0, len(texts), BATCH)]
    known = np.unique(ids.values)
    table = run.model.embedding(Sequences(known, np.ones_like(known))).table.numpy()
    batches = [
        (batch := padded(run.model, list(zip(*pair, strict=True))))._replace(
            premise=np.searchsorted(known, batch.premise),
            hypothesis=np.searchsorted(known, batch.hypothesis),
        )
        for pair in zip(halves[::2], halves[1::2], strict=True)
    ]
    case = as_case(run.model, table, Job(batches, at_once=True))
    expected = np.hstack([run.embed(chain(*halves[side::2])) for side in (0, 1)])
    return case._replace(options={**case.options, "embed": True}), expected


if __name__ == "__main__":
    app.run(main)
