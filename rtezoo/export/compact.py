"""A packaged model's weights in a fraction of the space, in an `.npz` file.

| Array | Holds |
| --- | --- |
| `NAME` alone | The weight, in float16 |
| `NAME`, `NAME.scale` | int8 steps, and their size for each row of a table or column of a kernel |
| `NAME.rare`, `NAME.rare_scale`, `NAME.mean`, `NAME.deviation` | A table's remaining rows, as \
mean + deviation · scale · (n − 7.5) for 4-bit numbers n, the first of two in a byte's low half |

A word model's weights are named by their place, and a transformer's by their attributes.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rtezoo.models.transformers.base import TransformerModel
from rtezoo.models.transformers.loading import named_weights

_LEVELS = 127
_FREQUENT_PIECES = 3072  # They keep 8 bits. A tokenizer lists its pieces from the most frequent.
_STEP = 0.335  # Deviations between 16 even levels, for the least error on a normal distribution.


def write(model: Any, path: Path) -> None:
    arrays: dict[str, Any] = {}
    is_transformer = isinstance(model, TransformerModel)
    tables = (model.encoder.pieces if is_transformer else model.embedding).weights
    for name, weight in _weights(model).items():
        values = weight.numpy()
        if any(weight is table for table in tables):
            if is_transformer and len(values) > _FREQUENT_PIECES:
                values, rare = np.split(values, [_FREQUENT_PIECES])
                arrays |= _in_4_bits(name, rare)
            arrays |= _in_8_bits(name, values, axis=1)
        elif name.startswith("encoder.stack") and name.endswith("kernel"):
            arrays |= _in_8_bits(name, values, axis=0)
        else:
            arrays[name] = values.astype(np.float16)
    np.savez(path, allow_pickle=False, **arrays)


def read(model: Any, path: Path) -> None:
    with np.load(path) as arrays:
        for name, weight in _weights(model).items():
            values = arrays[name] * arrays.get(f"{name}.scale", np.float32(1))
            if f"{name}.rare" in arrays:
                values = np.concatenate([values, _from_4_bits(name, arrays)])
            weight.assign(values)


def _weights(model: Any) -> dict[str, Any]:
    if isinstance(model, TransformerModel):
        return named_weights(model)
    return {str(place): weight for place, weight in enumerate(model.weights)}


def _in_8_bits(name: str, values: np.ndarray, axis: int) -> dict[str, np.ndarray]:
    scale = np.maximum(np.abs(values).max(axis, keepdims=True), 1e-12) / _LEVELS
    return {name: np.round(values / scale).astype(np.int8), f"{name}.scale": scale}


def _in_4_bits(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    mean, deviation = values.mean(axis=0), values.std(axis=0).clip(1e-12)
    values = (values - mean) / deviation
    scale = _STEP * np.sqrt(np.square(values).mean(axis=1, keepdims=True))
    scale = scale.clip(1e-4).astype(np.float16)
    steps = np.round(values / scale + 7.5).clip(0, 15).astype(np.uint8)
    parts = {"rare": steps[:, ::2] | steps[:, 1::2] << 4, "rare_scale": scale}
    return {f"{name}.{k}": v for k, v in (parts | {"mean": mean, "deviation": deviation}).items()}


def _from_4_bits(name: str, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    byte, packed = np.arange(256), arrays[f"{name}.rare"]
    halves = (np.column_stack([byte & 15, byte >> 4]) - 7.5).astype(np.float32)
    values = halves.take(packed, axis=0).reshape(len(packed), -1)
    values *= arrays[f"{name}.rare_scale"].astype(np.float32)
    values *= arrays[f"{name}.deviation"]
    values += arrays[f"{name}.mean"]
    return values
