import random

import numpy as np
import pytest
import tensorflow as tf

import rtezoo
from rtezoo.config import RankerTraining
from rtezoo.data.ranking.question_tables import read_questions
from rtezoo.tasks.ranking.sampling import QuestionSampler
from rtezoo.text.bm25 import BM25
from rtezoo.text.vocabulary import split_words
from tests.support import keyed_vectors, sample, small_options, tiny, trainer

FAQ = sample("faq")
ROWS = [
    ("who runs", "a dog runs", 1),
    ("who runs", "two men run", 1),
    ("who runs", "the park", 0),
    ("who runs", "a man sleeps", 0),
    ("where", "the park", 1),
    ("where", "a dog runs", 0),
    ("where", "the park", 0),
    ("what", "an animal", 1),
    ("why", "the park", 0),
]


@pytest.mark.parametrize("hardest", [False, True])
def test_the_loss_is_each_questions_mean_hinge_and_occam_penalty(hardest):
    model = tiny("iarnn_context", occam=True)
    options = RankerTraining(negatives=0, margin=0.5, hardest=hardest)
    examples, run, expected = read_questions(ROWS), rtezoo.Run(model), []
    for question, answers, rights in [
        ("where", ["the park", "a dog runs"], 1),
        ("who runs", [row[1] for row in ROWS[:4]], 2),
    ]:
        pairs = [(question, answer) for answer in answers]
        right, wrong = np.split(run.predict(pairs), [rights])
        hinge = np.maximum(0, 0.5 - right[:, None] + wrong)
        r_q = model.pool(model.gru(model.embedding(model.preprocessor.ids([question])))).numpy()
        n = max((r_q @ model.w_qp.kernel.numpy()).item(), 0.05)
        sums = np.split([alpha.sum() for alpha in run.attention(pairs)], [rights])
        penalty = n * np.mean([side.mean() for side in sums])
        expected.append((hinge.max(axis=1) if hardest else hinge).mean() + penalty)

    assert trainer(model, examples, options).run_epoch() == pytest.approx(np.mean(expected), 1e-5)


@pytest.mark.slow
def test_huge_scores_give_a_finite_loss_and_finite_weights():
    model = tiny("gru_ranker", lexical=1e5)

    loss = trainer(model, read_questions(FAQ), RankerTraining()).run_epoch()

    assert max(rtezoo.Run(model).predict(FAQ)) > 1e4
    assert np.isfinite(loss) and all(np.isfinite(weight).all() for weight in model.get_weights())


@pytest.mark.parametrize("hard", [0, 1])
def test_negatives_are_a_questions_own_and_then_drawn_anew_and_never_right(hard):
    own = [(FAQ[0][0], "No.", 0), (FAQ[0][0], FAQ[1][1], 1)]
    examples = read_questions([(*row, 1) for row in FAQ] + own)
    options = RankerTraining(negatives=20, hard_negatives=hard)
    sampler = QuestionSampler(examples, options, split_words)

    first, again, second = (
        np.split(rows, sizes.cumsum()[:-1]) for rows, sizes in map(sampler.units, (0, 0, 1))
    )

    assert np.array_equal(np.vstack(first), np.vstack(again))
    assert not np.array_equal(np.vstack(first), np.vstack(second))
    for rows in first:
        question = examples.texts[rows[0, 0]]
        wrong = {examples.texts[n] for n in rows[rows[:, 2] == 0, 1]}
        assert len(wrong) == 20
        assert dict(FAQ)[question] not in wrong
        if question == FAQ[0][0]:
            assert "No." in wrong and FAQ[1][1] not in wrong
        if hard and question == "When should I replace my helmet?":
            assert dict(FAQ)["Can I swap a helmet for another size?"] in wrong


@pytest.mark.parametrize(
    ("policy", "questions", "chance"),
    [("answerable", 3, (1 / 2 + 1 / 3 + 1) / 3), ("clean", 2, 5 / 12), ("all", 4, 11 / 24)],
)
def test_a_report_says_which_questions_count(ranker, policy, questions, chance):
    scores = ranker.evaluate(ROWS, questions=policy)

    assert (scores["policy"], scores["questions"]) == (policy, questions)
    assert scores["left_out"] == 4 - questions
    assert scores["baselines"]["chance"]["p_at_1"] == pytest.approx(chance)


@pytest.mark.parametrize("rows", [ROWS, FAQ], ids=["labelled", "faq"])
def test_shuffling_the_rows_changes_nothing(ranker, rows):
    assert ranker.evaluate(rows) == ranker.evaluate(random.Random(0).sample(rows, len(rows)))


def test_bm25_is_lucenes_formula_on_content_words():
    texts = ["the dog dog barks", "a cat", "dog, cat and fish", "Dog?"]
    bm25 = BM25(split_words(texts), np.arange(3))

    idf, lengths = np.log(1 + 1.5 / 2.5), np.array([3, 1, 3])
    counts = np.array([2, 0, 1])
    expected = idf * counts / (counts + 1.5 * (0.25 + 0.75 * lengths / lengths.mean()))
    np.testing.assert_allclose(bm25.scores(np.full(3, 3), np.arange(3)), expected, rtol=1e-5)
    assert bm25.best(np.array([3]), 1)[0].tolist() == [0]
    assert BM25(["the", "?"], np.arange(1)).scores(np.array([1]), np.array([0])).tolist() == [0]


def test_the_bm25_option_adds_the_training_answers_formula_outside_training():
    model = tiny("gru_ranker", vocabulary=["the", "dog", "cat"], bm25=0.5)
    model.adapt(model.preprocessor.ids(["the dog dog barks", "a cat", "dog cat fish"]))
    inputs = {"question": ["The dog?"] * 2, "answer": ["the dog dog barks", "the cat"]}

    added = model(inputs) - model(inputs, training=True)

    expected = np.log(1 + 1.5 / 2.5) * 2 / (2 + 1.5 * (0.25 + 0.75 * 4 / 3))
    np.testing.assert_allclose(added, [0.5 * expected, 0], atol=1e-5)


@pytest.mark.slow
def test_an_faq_trains_with_sampled_negatives_until_it_is_learned():
    options = small_options("gru_ranker", units=16, vector_size=16, lexical=0, learning_rate=0.02)

    run = rtezoo.train("gru_ranker", train=FAQ, dev=FAQ, epochs=12, verbose=False, **options)

    assert run.metrics["dev"]["baselines"]["chance"]["p_at_1"] == pytest.approx(1 / 60)
    assert run.metrics["dev"]["p_at_1"] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "config", "units"),
    [
        ("iarnn_word", "paper", 165),
        ("iarnn_context", "paper/trecqa", 80),
        ("iarnn_word", "paper/insuranceqa", 145),
    ],
)
def test_a_paper_recipe_trains_and_logs_the_occam_weight(name, config, units):
    data = {"train": ROWS, "dev": ROWS, "vectors": keyed_vectors(), "verbose": False}
    quiet = {"dropout": 0, "input_dropout": 0, "epochs": 2}

    run = rtezoo.train(name, config=config, occam=True, **data, **quiet)

    first, second = run.metrics["history"]
    assert run.model.gru.width == 2 * units
    assert second["loss"] < first["loss"]
    assert second["occam_weight"] >= np.float32(0.05) - 1e-8


def test_rank_and_the_export_agree_and_put_the_best_first(ranker):
    question, candidates = FAQ[0][0], [answer for _, answer in FAQ[:40]]
    export = tf.saved_model.load(ranker.path / "saved_model/1")
    serve = export.signatures["rank"]

    ranked = ranker.rank(question, candidates)

    assert [each.score for each in ranked] == sorted((e.score for e in ranked), reverse=True)
    assert [each.text for each in ranked] == [candidates[each.index] for each in ranked]
    for one in (question, [question]):
        scores = serve(question=tf.constant(one), candidates=tf.constant(candidates))["score"]
        np.testing.assert_allclose(scores, [each.score for each in sorted(ranked)], atol=1e-5)
    assert ranker.rank(question, []) == []
    with pytest.raises(tf.errors.InvalidArgumentError, match="one question"):
        serve(question=tf.constant(["a", "b"]), candidates=tf.constant(["c", "d"]))


def test_a_run_refuses_the_other_tasks_work(ranker, trained):
    with pytest.raises(rtezoo.ConfigError, match="Train a ranker"):
        trained.rank("a", ["b"])
    with pytest.raises(rtezoo.ConfigError, match="gives scores"):
        ranker.predict_proba([("a", "b")])
    with pytest.raises(rtezoo.ConfigError, match="Only entailment runs can vote"):
        rtezoo.vote([ranker, ranker])
