"""Answer selection: one score for each candidate, by which a question's candidates are ordered."""

from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from rtezoo.config import RankerTraining
from rtezoo.data.layouts import QUESTIONS
from rtezoo.data.question_tables import read_questions
from rtezoo.data.questions import Questions
from rtezoo.data.tables import Source
from rtezoo.errors import ConfigError, DataError
from rtezoo.layers import pooling
from rtezoo.models.rankers.base import Ranker
from rtezoo.ops.sequences import Sequences, softmax
from rtezoo.tasks.distilling import mix
from rtezoo.tasks.ranking import metrics as rank_metrics
from rtezoo.tasks.ranking.sampling import QuestionBatches
from rtezoo.tasks.verdicts import MISTAKES, Mistake, Verdict
from rtezoo.text.bm25 import BM25
from rtezoo.text.tokenizer import text_spec
from rtezoo.training.loop.batches import Batch, Batches

if TYPE_CHECKING:
    from rtezoo.tasks import Decide, Loss

METRIC, LAYOUT = "map", QUESTIONS
_WATCHED_QUESTIONS = 256


def read(source: Source, split: str, **reading: Any) -> Questions:
    examples = read_questions(source, split=split, taught=split != "test", **reading)
    return examples if split == "train" else examples.without_teacher()


def labels(train: Questions) -> tuple[str, ...]:
    return ()


def for_scoring(examples: Questions, labels: tuple[str, ...]) -> Questions:
    return examples.with_wrong_answers() if examples.targets.all() else examples


def summary(examples: Questions) -> str:
    return f"{len(examples.sizes):,} questions, {np.count_nonzero(examples.rights):,} answerable"


def make_batches(examples: Questions, model: Ranker, options: RankerTraining) -> Batches:
    sizes = {"batch_size": options.batch_size, "min_steps": options.min_steps}
    batches = QuestionBatches(examples, model.word_ids, options, **sizes)
    model.adapt(batches.ids(batches.bank))
    return batches


def make_loss(examples: Questions, options: RankerTraining) -> "Loss":
    """A question's loss is the mean of max(0, M − s⁺ + s⁻) over its right and wrong answers.

    The Occam penalty is the mean of its right answers' and its wrong answers'. A teacher's scores t
    add M times the cross-entropy of softmax(s / M) against softmax(t / σT), over the answers that
    it has scored. σ is the deviation of t within questions, so the teacher's scale does not matter.
    """
    spread = _teacher_deviation(examples) * options.teacher_temperature

    def loss(model: Ranker, batch: Batch) -> tf.Tensor:
        parts, *rest = model.read(batch.pairs, training=True)
        return tf.reduce_mean([own_loss(batch, scores, *rest) for scores in tf.unstack(parts)], 0)

    def own_loss(batch: Batch, scores: tf.Tensor, attention: Any, n: Any) -> tf.Tensor:
        questions = Sequences(scores, tf.unique_with_counts(batch.pairs.first).count)
        sides = batch.targets == 1, batch.targets == 0
        right, wrong = map(questions.keep, sides)
        rivals = wrong.take(right.rows)
        hinge = tf.nn.relu(options.margin - rivals.spread(right.values) + rivals.values)
        reduce = pooling.maximum if options.hardest else pooling.mean
        losses = _mean_or_zero(right.like(reduce(rivals.like(hinge[:, None]))[:, 0]))
        if n is not None and attention is not None:
            n, total = (tf.cast(x, tf.float32) for x in (n, attention.total()))
            penalties = questions.like(tf.maximum(n, options.occam_floor) * total)
            losses += tf.add_n([_mean_or_zero(penalties.keep(side)) for side in sides]) / 2
        if examples.teacher is None:
            return losses
        is_taught, unit = ~tf.math.is_nan(batch.teacher[:, 0]), options.margin or 1
        ours, theirs = (questions.like(s).keep(is_taught) for s in (scores, batch.teacher[:, 0]))
        wanted = softmax(theirs.values / spread, theirs.rows)
        terms = -unit * wanted * tf.math.log(softmax(ours.values / unit, ours.rows) + 1e-30)
        taught = _mean_or_zero(ours.like(terms)) * tf.cast(ours.lengths, tf.float32)
        return mix(losses, right.lengths > 0, taught, ours.lengths > 1, options.teacher_weight)

    return loss


def watch(
    model: Ranker, decide: "Decide", dev: Questions, options: RankerTraining
) -> dict[str, float]:
    kept = _kept(dev, options.questions)
    if options.dev_questions:
        chosen = np.random.default_rng(0).permutation(len(kept.sizes))[: options.dev_questions]
        kept = kept.select(np.isin(kept.groups, chosen))
    watched = {"dev": _means(kept, _scores(decide, kept))[METRIC]}
    if getattr(model.options, "occam", False):
        texts = [dev.texts[n] for n in np.unique(dev.first)[:_WATCHED_QUESTIONS]]
        batch = model.preprocess(tf.constant(texts), tf.fill([len(texts)], ""))
        n = np.maximum(np.asarray(model.read(batch).occam), options.occam_floor)
        watched["occam_weight"] = float(n.mean())
    return watched


def calibrate(model: Ranker, decide: "Decide", dev: Questions) -> "Decide":
    return decide  # Scores only order the candidates, so there is nothing to fit.


def score(
    decide: "Decide",
    examples: Questions,
    *,
    questions: str,
    label: str | None = None,
    precision: float | None = None,
) -> dict[str, Any]:
    """Returns the model's metrics, and under `baselines` those of BM25 and of a random order."""
    if label is not None or precision is not None:
        raise ConfigError(
            "--label and --precision are for entailment models, and this is a ranker."
        )
    kept = _kept(examples, questions)
    return {
        "examples": len(kept),
        "skipped": examples.skipped,
        "policy": questions.strip().lower(),
        "questions": len(kept.sizes),
        "left_out": len(examples.sizes) - len(kept.sizes),
        **_means(kept, _scores(decide, kept)),
        "baselines": {
            "bm25": _means(kept, _bm25(kept)),
            "chance": _means(kept, np.zeros(len(kept))),
        },
    }


def judge(decide: "Decide", examples: Questions, questions: str) -> Verdict:
    kept = _kept(examples, questions)
    scores, mistakes = _scores(decide, kept), []
    for rows in np.split(np.lexsort((-scores, kept.groups)), np.cumsum(kept.sizes)[:-1]):
        top, right = rows[0], rows[kept.targets[rows].argmax()]
        if top != right:
            question, *answers = (
                kept.texts[n] for n in (kept.first[top], *kept.second[[top, right]])
            )
            mistakes.append(
                Mistake((question,), answers[0], answers[1], float(scores[top] - scores[right]))
            )
    ours, bm25 = (
        rank_metrics.per_question(kept.groups, kept.targets, s)[0] for s in (scores, _bm25(kept))
    )
    return Verdict(ours, "BM25", bm25, sorted(mistakes, key=lambda m: -m.confidence)[:MISTAKES])


def signatures(model: Ranker) -> dict[str, Any]:
    @tf.function(input_signature=[*map(text_spec, model.fields)], autograph=False)
    def score_pairs(question: tf.Tensor, answer: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"score": model({"question": question, "answer": answer})}

    one = tf.TensorSpec(None, tf.string, "question")  # A scalar, or a list of one.

    @tf.function(input_signature=[one, text_spec("candidates")], autograph=False)
    def rank(question: tf.Tensor, candidates: tf.Tensor) -> dict[str, tf.Tensor]:
        is_one = tf.equal(tf.size(question), 1)
        check = tf.raw_ops.Assert(condition=is_one, data=["Expected one question."])
        with tf.control_dependencies([check]):
            repeated = tf.fill(tf.shape(candidates), tf.reshape(question, []))
        return {"score": model({"question": repeated, "answer": candidates})}

    return {"serving_default": score_pairs, "rank": rank}


def _mean_or_zero(each: Sequences) -> tf.Tensor:
    return tf.math.unsorted_segment_mean(each.values, each.rows, tf.size(each.lengths))


def _teacher_deviation(examples: Questions) -> float:
    if examples.teacher is None:
        return 1.0
    is_taught = np.isfinite(examples.teacher[:, 0])
    scores, questions = examples.teacher[is_taught, 0], examples.first[is_taught]
    means = np.bincount(questions, scores) / np.bincount(questions).clip(1)
    return float(np.std(scores - means[questions])) or 1.0


def _kept(examples: Questions, policy: str) -> Questions:
    policy, rights = RankerTraining.pick({"questions": policy}).questions, examples.rights
    kept = (policy == "all") | ((rights > 0) & ((policy != "clean") | (rights < examples.sizes)))
    if not kept.any():
        raise DataError(f"{examples.source}: no question has both a right and a wrong answer.")
    return examples.select(kept[examples.groups])


def _scores(decide: "Decide", examples: Questions) -> np.ndarray:
    """Scores a repeated pair once, so that rounding cannot break its tie."""
    keys = examples.first.astype(np.int64) * len(examples.texts) + examples.second
    _, distinct, place = np.unique(keys, return_index=True, return_inverse=True)
    return decide(examples.select(distinct).pairs())[0][place]


def _bm25(examples: Questions) -> np.ndarray:
    return BM25(examples.texts, np.unique(examples.second)).scores(examples.first, examples.second)


def _means(examples: Questions, scores: np.ndarray) -> dict[str, float]:
    values = rank_metrics.per_question(examples.groups, examples.targets, scores)
    return dict(zip(rank_metrics.NAMES, values.mean(axis=1).tolist(), strict=True))
