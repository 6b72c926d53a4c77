"""Small models and inputs that many tests use."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from gensim.models import KeyedVectors

import rtezoo
from rtezoo import registry
from rtezoo.config import Fitting
from rtezoo.tasks.base import SAMPLE
from rtezoo.training.loop.trainer import Trainer
from rtezoo.training.splits import Sources, read_splits

SHARED = Path(__file__).parents[2] / "shared/data"
SMALL = {"units": 8, "hidden": 8, "vector_size": 8, "buckets": 64}
PAIRS = [
    ("A dog runs in the park.", "An animal moves."),
    ("Two cooks slice onions while Zorblax watches the soup", "Zorblax sleeps"),
    ("A dog runs in the park.", "A dog runs in the park."),
    ("", "word " * 30),
    ("No", "  \t"),
    ("The man doesn't pay $3.50", "An animal moves."),
]
WORDS = ["a", "dog", "runs", "in", "the", "park", ".", "an", "animal", "two", "man", "sleeps"]

# Scripts for `in_fresh_process`: each prints every run folder's probabilities or scores of PAIRS.
LOAD_RUNS = """
import rtezoo
runs = map(rtezoo.load, ARGUMENTS)
print(json.dumps([run.outputs(PAIRS)[run.task.output].tolist() for run in runs]))
"""
LOAD_EXPORTS = """
import sys
sys.modules["rtezoo"] = None
import tensorflow as tf, tensorflow_text
first, second = map(tf.constant, zip(*PAIRS))
results = []
for path in ARGUMENTS:
    export = tf.saved_model.load(path + "/saved_model/1")
    serve = export.signatures["serving_default"]
    if "rank" in export.signatures:
        results.append(serve(question=first, answer=second)["score"].numpy().tolist())
    else:
        results.append(serve(premise=first, hypothesis=second)["probabilities"].numpy().tolist())
print(json.dumps(results))
"""


def sample(split, count=None):
    with (SAMPLE / f"{split}.csv").open(encoding="utf-8", newline="") as file:
        return [tuple(row) for row in csv.reader(file)][1:][:count]


def without_transformers(task=None):
    """The registry's other models. The transformers are checked against `transformers`."""
    return [name for name in rtezoo.list_models(task) if "_encoder" not in name]


def columns(pairs, fields=("premise", "hypothesis")):
    return {field: [pair[place] for pair in pairs] for place, field in enumerate(fields)}


def keyed_vectors(words=WORDS, width=6):
    vectors = KeyedVectors(width)
    vectors.add_vectors(words, np.random.default_rng(0).normal(0, 0.5, (len(words), width)))
    return vectors


def small_options(name, **options):
    """Returns sizes that are quick to run, and no dropout."""
    known = registry.find(name).builder.Options.names()
    quiet = {key: 0 for key in known if key.endswith("dropout")}
    sizes = SMALL | {"fused": 8, "filters": 8, "towers": 1}
    return {**{key: size for key, size in sizes.items() if key in known}, **quiet, **options}


def tiny(name, **options):
    """Builds a small model whose weights, biases too, are large enough for any slip to show."""
    keras.utils.set_random_seed(0)
    model = rtezoo.build(name, **small_options(name, **options))
    random = np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign(random.normal(float(weight.name == "gamma"), 0.4, weight.shape))
    return model


def splits(task, train, dev=None, test=None, data=None, **reading):
    sources = Sources(train, dev, test, data).located(task)
    examples = task.read(sources.train, "train", **reading)
    return read_splits(task, examples, sources, Fitting(), **reading)


def saved(model, path):
    run = rtezoo.Run(model)
    run.save(path)
    return run


def in_fresh_process(script, *arguments):
    """Runs `script`, which finds `PAIRS` and `ARGUMENTS`, and returns the JSON that it prints."""
    given = f"import json\nPAIRS, ARGUMENTS = {PAIRS!r}, {[str(a) for a in arguments]!r}\n"
    result = subprocess.run([sys.executable, "-c", given + script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def main_output(run, pairs):
    """Returns a run's probabilities or scores."""
    return run.outputs(pairs)[run.task.output]


def trainer(model, examples, options, strategy=None):
    return Trainer(model, examples, options, strategy or tf.distribute.get_strategy())
