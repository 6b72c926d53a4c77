"""The `paper` recipes build at the published sizes and train; see docs/models.md."""

import keras
import numpy as np
import pytest

import rtezoo
from rtezoo import recipes, registry
from tests.support import keyed_vectors, sample, without_transformers

GLOVE_LIKE = keyed_vectors(width=300)
PAPERS = [name for name in without_transformers() if not name.startswith("fast_align")]


def parameters(name, **options):
    model = rtezoo.build(name, config="paper", vectors=GLOVE_LIKE, **options)
    return model.count_params() - model.embedding.count_params()


@pytest.mark.parametrize(
    ("name", "options", "ours", "published", "tolerance"),
    [
        ("siamese_bilstm", {}, 2_057_827, 2.0e6, 0.03),
        ("inner_attention", {}, 2_778_427, 2.8e6, 0.01),
        ("attention_lstm", {}, 231_303, 242e3, 0.05),
        ("attention_lstm", {"attention": "word_by_word"}, 251_303, 252e3, 0.01),
        ("attention_lstm", {"attention": "none", "units": 116}, 264_947, 252e3, 0.06),
        ("attention_lstm", {"attention": "none", "encoding": "concatenated"}, 120_803, 111e3, 0.09),
        (
            "attention_lstm",
            {"attention": "none", "encoding": "concatenated", "units": 159},
            276_504,
            252e3,
            0.10,
        ),
        ("match_lstm", {}, 2_073_603, 1.9e6, 0.10),
        ("match_lstm", {"units": 150}, 609_303, 544e3, 0.13),
        ("match_lstm", {"shared_encoder": False}, 2_794_803, 2.8e6, 0.01),
    ],
)
def test_parameter_counts_are_near_the_published_ones(name, options, ours, published, tolerance):
    assert parameters(name, **options) == ours == pytest.approx(published, rel=tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted({*PAPERS} & {*rtezoo.list_models("entailment")}))
def test_a_paper_recipe_takes_training_steps(name):
    rows = [("A dog runs", "An animal", "yes"), ("Two dogs", "A man", "no")]
    if name == "feature_lr":
        run = rtezoo.train(name, config="paper", verbose=False)
        assert run.evaluate(sample("test"))["accuracy"] > 0.5
        return

    run = rtezoo.train(
        name,
        config="paper",
        vectors=GLOVE_LIKE,
        train=rows,
        dev=rows,
        epochs=2,
        verbose=False,
        dropout=0,
        input_dropout=0,
    )

    first, second = (epoch["loss"] for epoch in run.metrics["history"])
    assert np.isfinite(first) and second < first
    if name.startswith("infersent"):
        assert run.model.encoder.width == (2048 if name == "infersent_lstm" else 4096)
    keras.utils.clear_session()  # Frees up to 60 million weights.


@pytest.mark.parametrize("name", PAPERS)
def test_a_paper_recipe_inherits_nothing_from_the_default_one(name):
    paper = recipes.packaged(f"paper/{name}")

    assert set(registry.find(name).defaults) <= set(paper["options"])
