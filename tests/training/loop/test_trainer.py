import keras
import numpy as np
import pytest
import tensorflow as tf

import rtezoo
from rtezoo.config import ClassifierTraining, Training
from rtezoo.data.examples import read_examples
from rtezoo.ops.paths import use_path
from rtezoo.tasks.sampling import Sampler
from rtezoo.training import strategies
from rtezoo.training.loop.averaging import Average
from rtezoo.training.loop.batches import Batches
from rtezoo.training.loop.optimizers import OPTIMIZERS
from rtezoo.training.loop.schedule import Schedule
from rtezoo.training.loop.trainer import Trainer
from rtezoo.training.report import Report
from tests.support import columns, sample, tiny

ROWS = sample("train", 13)
EXAMPLES = read_examples(ROWS)


def trainer_for(name="infersent_lstm", strategy=None, **options):
    strategy, options = strategy or tf.distribute.get_strategy(), ClassifierTraining(**options)
    return Trainer(tiny(name), EXAMPLES, options, strategy)


def test_one_step_is_the_clipped_gradient_of_the_weighted_mean_loss():
    trainer = trainer_for(
        optimizer="sgd",
        learning_rate=0.5,
        clip_norm=0.01,
        l2=0.01,
        class_weights="balanced",
        label_smoothing=0.1,
    )
    model, targets = trainer.model, EXAMPLES.targets
    weights = (len(targets) / (3 * np.bincount(targets)))[targets]
    with tf.GradientTape() as tape:
        cross_entropy = keras.losses.CategoricalCrossentropy(True, label_smoothing=0.1)
        loss = cross_entropy(np.eye(3)[targets], model(columns(ROWS)), weights)
        squares = sum(tf.reduce_sum(w**2) for w in model.weights if w is not model.embedding.random)
        total = loss + 0.01 / 2 * squares
    gradients = [tf.convert_to_tensor(g).numpy() for g in tape.gradient(total, trainer.variables)]
    norm = np.sqrt(sum((gradient**2).sum() for gradient in gradients))
    before = [variable.numpy() for variable in trainer.variables]

    assert trainer.run_epoch() == pytest.approx(float(loss), rel=1e-5)

    assert norm > 0.01
    for old, new, gradient in zip(before, trainer.variables, gradients, strict=True):
        np.testing.assert_allclose(old - new, 0.5 * gradient * 0.01 / norm, atol=2e-7)


def test_weight_decay_shrinks_matrices_but_not_biases_or_word_vectors():
    plain, decayed = (trainer_for(learning_rate=0.1, weight_decay=decay) for decay in (0, 0.2))
    start = [variable.numpy() for variable in plain.variables]

    plain.run_epoch(), decayed.run_epoch()

    for old, new, shrunk in zip(start, plain.variables, decayed.variables, strict=True):
        matrix = old.ndim == 2 and shrunk is not decayed.model.embedding.random.value
        np.testing.assert_allclose(new - shrunk, 0.2 * old * matrix, atol=1e-6)


@pytest.mark.slow
def test_two_replicas_and_the_gpu_path_reach_the_weights_of_one_cpu():
    """13 pairs in steps of 4: the last step leaves one replica empty."""
    options = {
        "batch_size": 4,
        "clip_norm": 0.05,
        "learning_rate": 0.01,
        "averaging": 1,
        "weight_decay": 0.01,
    }
    mirrored = strategies.choose("mirrored")
    trainers = [trainer_for(**options), trainer_for(strategy=mirrored, **options)]
    with use_path("keras"):
        trainers.append(trainer_for(strategy=mirrored, **options))
        trainers[2].batches.bucket = False  # For the same order of pairs.
        trainers[2].fit(lambda: {"dev": 0.0}, Report(1, "accuracy", None, False))
    for trainer in trainers[:2]:
        trainer.fit(lambda: {"dev": 0.0}, Report(1, "accuracy", None, False))

    for one, *others in zip(*(trainer.model.get_weights() for trainer in trainers), strict=True):
        for other in others:
            np.testing.assert_allclose(other, one, atol=1e-4)


def test_it_stops_early_and_keeps_the_best_epochs_weights():
    trainer, seen = trainer_for(epochs=9, patience=2, averaging=2, batch_size=2), []

    def score_dev():
        seen.append(trainer.model.classifier.kernel.numpy())
        return {"dev": [0.5, 0.7, 0.6, 0.7][len(seen) - 1]}

    history = trainer.fit(score_dev, Report(9, "accuracy", None, False))

    assert [epoch["dev"] for epoch in history] == [0.5, 0.7, 0.6, 0.7]
    assert not np.array_equal(seen[1], seen[3])
    np.testing.assert_array_equal(trainer.model.classifier.kernel, seen[1])


def test_a_loss_that_is_not_finite_stops_the_training():
    trainer = trainer_for()
    trainer.model.classifier.bias.assign([np.nan] * 3)

    with pytest.raises(rtezoo.RunError, match="loss became nan at step 1"):
        trainer.run_epoch()


@pytest.mark.parametrize("bucket", [False, True])
def test_an_epoch_deals_each_pair_out_once_in_an_order_of_its_own(bucket):
    examples = read_examples([(f"{n} " * (n % 5 + 1), "h", n) for n in range(23)])
    model = tiny("infersent_lstm", vocabulary=map(str, range(23)))
    batches = Batches(
        examples, Sampler(examples), model.preprocessor.ids, batch_size=4, seed=0, bucket=bucket
    )

    def seen(epoch, replicas):
        parts = [part for step in batches.epoch(epoch, 2, replicas, of=3) for part in step]
        for part in parts:
            np.testing.assert_array_equal(part.pairs.sides()[0].first(), part.targets)
        return [target for part in parts for target in part.targets.numpy().tolist()]

    assert sorted(seen(0, range(1)) + seen(0, range(1, 3))) == list(range(23))
    assert seen(0, range(3)) == seen(0, range(3)) != seen(1, range(3))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", sorted({*OPTIMIZERS} - {"muon"}))
def test_an_optimizer_equals_kerass(name, sparse):
    random = np.random.default_rng(0)
    start = random.normal(size=(3, 2)).astype(np.float32)
    ours, theirs = tf.Variable(start), keras.Variable(start)
    optimizer, reference = OPTIMIZERS[name]([ours]), keras.optimizers.get(name)
    if name == "adadelta":
        reference = keras.optimizers.Adadelta(rho=0.9, epsilon=1e-6)
    reference.learning_rate = 0.1

    for step in range(1, 5):
        gradient = tf.IndexedSlices(
            tf.constant(random.normal(size=(2, 2)), tf.float32),
            tf.constant([2, 0]),
            tf.constant([3, 2]),
        )
        dense = tf.convert_to_tensor(gradient)
        optimizer.apply([gradient if sparse else dense], tf.constant(0.1), tf.constant(float(step)))
        reference.apply([dense], [theirs])

    np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_muon_steps_along_its_momentum_with_level_singular_values(shape):
    first, second = np.random.default_rng(0).normal(size=(2, *shape)).astype(np.float32)
    weight = tf.Variable(tf.zeros(shape))
    optimizer = OPTIMIZERS["muon"]([weight])

    optimizer.apply([tf.constant(first)], tf.constant(0.0), tf.constant(1.0))
    optimizer.apply([tf.constant(second)], tf.constant(0.1), tf.constant(2.0))

    u, s, vt = np.linalg.svd(1.9 * second + 0.81 * first, full_matrices=False)
    s /= np.linalg.norm(s)
    for _ in range(4):
        s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
    assert 0.65 < s.min() < s.max() < 1.2
    np.testing.assert_allclose(weight, -0.1 * 0.2 * 40**0.5 * (u * s) @ vt, atol=1e-5)


def test_infersents_schedule_decays_shrinks_and_stops():
    schedule, rates = Schedule(rtezoo.registry.find("infersent_gru").configure("paper")[1]), []
    for score in [0.5, 0.6, 0.6, 0.7, *[0.1] * 20]:
        if not schedule.done:
            rates.append(schedule.rate(0.5))
            schedule.finish_epoch(score)

    shrunk = np.array([0, 0, 0, 1, 1, 2, 3, 4, 5])
    np.testing.assert_allclose(rates, 0.1 * 0.99 ** np.arange(9) / 5.0**shrunk)


def test_annealing_falls_in_a_line_to_zero():
    schedule = Schedule(Training(learning_rate=1, epochs=2, anneal=True))
    first = [schedule.rate(0), schedule.rate(0.5)]
    schedule.finish_epoch(0.5)

    assert [*first, schedule.rate(0), schedule.rate(1)] == [1, 0.75, 0.5, 0]


def test_the_average_trails_the_weights_by_its_horizon():
    variable = tf.Variable(0.0)
    average = Average([variable], horizon=20)
    for step in range(1, 401):
        variable.assign(step)
        average.update(step)

    assert 400 - float(average.means[0]) == pytest.approx(16, abs=0.1)  # Less one interval.


@pytest.mark.parametrize(("start", "best_epoch"), [(0.5, 2), (0.7, 0)])
def test_the_annealed_end_wins_a_tie_with_an_epoch_but_not_with_the_start(start, best_epoch):
    schedule = Schedule(ClassifierTraining(epochs=2, anneal=True), best_score=start)

    for _ in range(2):
        schedule.finish_epoch(0.7)

    assert schedule.best_epoch == best_epoch
