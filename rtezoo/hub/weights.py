"""A checkpoint's weights, under the names that `rtezoo.layers.transformer` gives them."""

import re
from pathlib import Path

import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
import numpy as np
import safetensors

from rtezoo.errors import RunError, UnsupportedError
from rtezoo.hub.files import WEIGHTS, origin

_LAYER = r"encoder\.layer\.(\d+)\."
_MODULES = {
    r"embeddings\.word_embeddings": "encoder.pieces",
    r"embeddings\.position_embeddings": "encoder.positions",
    r"embeddings\.token_type_embeddings": "encoder.segments",
    r"embeddings\.LayerNorm": "encoder.norm",
    r"encoder\.rel_embeddings": "encoder.distances.table",
    r"encoder\.LayerNorm": "encoder.distances.norm",
    _LAYER
    + r"attention\.self\.(q|k|v)(?:uery|ey|alue)(?:_proj)?": r"encoder.stack.\1.attention.\2",
    _LAYER + r"attention\.output\.dense": r"encoder.stack.\1.attended",
    _LAYER + r"attention\.output\.LayerNorm": r"encoder.stack.\1.attended_norm",
    _LAYER + r"intermediate\.dense": r"encoder.stack.\1.expand",
    _LAYER + r"output\.dense": r"encoder.stack.\1.reduce",
    _LAYER + r"output\.LayerNorm": r"encoder.stack.\1.reduce_norm",
    r"pooler\.dense": "pooler",
    r"classifier\.dense": "head",
    r"classifier(?:\.out_proj)?": "classifier",
}


def read_weights(path: Path, first_position: int) -> dict[str, np.ndarray]:
    """Returns all that one of our models could use, in the types that the files hold."""
    files = [file for pattern in WEIGHTS for file in sorted(path.glob(pattern))]
    if not files:
        raise UnsupportedError(
            f"{origin(path)['name']} has no model.safetensors, and a pickle is never opened. Save "
            "it again with transformers' save_pretrained, which writes one."
        )
    weights = {}
    for file in files:
        try:
            with safetensors.safe_open(file, "numpy") as tensors:
                for key in tensors.keys():  # noqa: SIM118  It is no dict.
                    if name := _our_name(key):
                        values = tensors.get_tensor(key)
                        weights[name] = values.T if name.endswith("kernel") else values
        except safetensors.SafetensorError as error:
            raise RunError(f"{file} is damaged or incomplete: {error}") from error
    for name in [name for name in weights if ".attention.q." in name]:
        parts = [weights.pop(name.replace(".q.", f".{part}.")) for part in "qkv"]
        weights[name.replace(".q.", ".qkv.")] = np.concatenate(parts, axis=-1)
    for name in [name for name in weights if name.startswith("head.")]:  # RoBERTa skips its pooler.
        weights[name.replace("head.", "pooler.")] = weights.pop(name)
    if (positions := "encoder.positions.vectors") in weights:
        weights[positions] = weights[positions][first_position:]
    return weights


def _our_name(key: str) -> str | None:
    module, _, kind = re.sub(r"^(?:bert|roberta|deberta)\.", "", key).rpartition(".")
    for theirs, ours in _MODULES.items():
        if match := re.fullmatch(theirs, module):
            names = ("kernel", "bias")
            if module.endswith(("LayerNorm", "_embeddings")):
                names = ("gamma", "beta") if module.endswith("LayerNorm") else ("vectors", "")
            return f"{match.expand(ours)}.{names[kind in ('bias', 'beta')]}"
    return None
