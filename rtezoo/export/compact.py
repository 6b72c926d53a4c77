"""A model's weights in a quarter of the space: word tables in int8, and the rest in float16."""

from pathlib import Path

import numpy as np

from rtezoo.models.words import WordModel

_LEVELS = 127


def write(model: WordModel, path: Path) -> None:
    """Each row of a word table has its own scale. Weights are named by their place in the model."""
    tables, arrays = {id(weight) for weight in model.embedding.weights}, {}
    for place, weight in enumerate(model.weights):
        values = weight.numpy()
        if id(weight) in tables:
            scale = np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-12) / _LEVELS
            arrays[f"{place}.scale"] = scale
            arrays[str(place)] = np.round(values / scale).astype(np.int8)
        else:
            arrays[str(place)] = values.astype(np.float16)
    np.savez(path, allow_pickle=False, **arrays)


def read(model: WordModel, path: Path) -> None:
    with np.load(path) as arrays:
        for place, weight in enumerate(model.weights):
            weight.assign(arrays[str(place)] * arrays.get(f"{place}.scale", np.float32(1)))
