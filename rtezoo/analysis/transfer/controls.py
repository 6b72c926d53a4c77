"""What a trained encoder has to beat: its word vectors averaged, and itself untrained."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from scipy import sparse

from rtezoo.models.transformers.base import TransformerModel
from rtezoo.runtime.run import Run
from rtezoo.text.vectors import Vectors
from rtezoo.text.vocabulary import split_words

Encoder = Callable[[list[str]], Any]


def averaged(vectors: Vectors) -> Encoder:
    """Returns the mean over a sentence's words that have a vector, or zeros if none has."""
    rows = {word: row for row, word in enumerate(vectors.words)}

    def encode(sentences: Sequence[str]) -> np.ndarray:
        known = [[rows[w] for w in words if w in rows] for words in split_words(sentences)]
        counts = np.array([*map(len, known)])
        shares = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
        parts = shares, [row for each in known for row in each], np.r_[0, counts.cumsum()]
        return sparse.csr_array(parts, (len(known), len(vectors.words))) @ vectors.matrix

    return encode


def untrained(run: Run) -> Encoder:
    """Returns the run's encoder with random weights, and the vectors that it had from a file."""
    keras.utils.set_random_seed(0)
    trained: Any = run.model
    options = trained.options
    if isinstance(trained, TransformerModel):  # Fixed pieces would start as zeros.
        options = dataclasses.replace(options, tune_vectors=True)
    model = type(trained)(options, trained.spec)
    if trained.spec.pretrained:
        model.embedding.pretrained.assign(trained.embedding.pretrained)
    return Run(model).embed
