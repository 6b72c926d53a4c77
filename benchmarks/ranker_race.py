"""The rankers' part of the speed benchmark: reranking 500 candidates, and training."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

import rtezoo
from benchmarks.peers.case import MARGIN, Case, seconds
from benchmarks.peers.worker import Worker
from benchmarks.racing import Timers, as_case, frozen_model, in_turns, padded
from rtezoo import registry
from rtezoo.data.question_tables import read_questions
from rtezoo.data.questions import Questions

CANDIDATES = 500
_RERANKED, _TRAINED, _CHUNK = 4, 640, 125


def race(
    name: str, data: Questions, overrides: dict[str, str], workers: Sequence[Worker], rounds: int
) -> dict[str, dict[str, float]]:
    """Times one ranker, without the lexical score, on real texts of which none is repeated."""
    import tensorflow as tf

    from rtezoo.tasks import ranking
    from rtezoo.training.loop import Trainer

    random = np.random.default_rng(0)
    questions, answers = (
        [data.texts[n] for n in random.permutation(np.unique(side))]
        for side in (data.first, data.second)
    )
    model, table = frozen_model(name, data, {"lexical": "0", **overrides})
    run = rtezoo.Run(model)

    def enter(case: Case, expected: Any) -> dict[str, Worker]:
        peers = {}
        for worker in workers:
            for peer, scores in worker.load(case).items():
                np.testing.assert_allclose(scores, expected, atol=1e-4, err_msg=peer)
                peers[peer] = worker
        return peers

    def timers(peers: dict[str, Worker], job: str, suffix: str = "") -> Timers:
        return {p + suffix: functools.partial(w.time, p, job) for p, w in peers.items()}

    lists = [(questions[n], answers[n::_RERANKED][:CANDIDATES]) for n in range(_RERANKED)]
    chunks = [
        padded(model, [question], sorted(texts, key=len)[start : start + _CHUNK])
        for question, texts in lists
        for start in range(0, CANDIDATES, _CHUNK)
    ]
    case = as_case(model, table, [padded(model, [q], texts) for q, texts in lists], chunks, [])
    peers = enter(case, run.predict((q, text) for q, texts in lists for text in texts))
    reranking: Timers = {
        "rtezoo": lambda: seconds(lambda: [run.rank(*each) for each in lists]),
        **timers(peers, "predict"),
        **timers(peers, "bulk", ", by length"),
    }
    results = {"rerank": in_turns(reranking, sum(len(texts) for _, texts in lists), rounds)}

    recipe: Any = registry.find(name).configure()[1]
    options = dataclasses.replace(type(recipe)(), batch_size=recipe.batch_size, negatives=0)
    width, count = 1 + recipe.negatives, options.batch_size
    own = {q: answers[n * width : (n + 1) * width] for n, q in enumerate(questions[:_TRAINED])}
    examples = read_questions([(q, a, int(a == own[q][0])) for q in own for a in own[q]])
    batches = ranking.make_batches(examples, model, options)
    order = [sorted(own)[n] for n in batches.order(0)]
    steps = [order[start : start + count] for start in range(0, len(order), count)]
    ids = [padded(model, step, [a for q in step for a in own[q]]) for step in steps]
    case = as_case(model, table, ids, [], [np.zeros((len(step), width)) for step in steps])
    peers = enter(case, run.predict((q, a) for q in order for a in own[q]))
    loss = ranking.make_loss(examples, dataclasses.replace(options, margin=MARGIN))
    trainer = Trainer(model, loss, batches, options, tf.distribute.get_strategy())
    training: Timers = {"rtezoo": lambda: seconds(trainer.run_epoch), **timers(peers, "train")}
    return {**results, "train": in_turns(training, len(examples), rounds)}
