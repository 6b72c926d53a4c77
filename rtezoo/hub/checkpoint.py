"""A whole checkpoint, ready for any predictor."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtezoo.errors import ConfigError, UnsupportedError
from rtezoo.hub.files import TOKENIZER, origin, settings
from rtezoo.hub.settings import Settings, read_settings
from rtezoo.hub.weights import read_weights
from rtezoo.text.subwords.definition import piece_count

_PIECES = "encoder.pieces.vectors"


class Checkpoint(NamedTuple):
    """`tokenizer` is the text of a `tokenizer.json`."""

    settings: Settings
    tokenizer: str
    weights: dict[str, np.ndarray]


def read_checkpoint(path: Path, *, bare: bool = False) -> Checkpoint:
    """Reads a folder. Only with `bare` may it be an encoder that was trained for no task."""
    found, name = read_settings(path), origin(path)["name"]
    if found.is_bare and not bare:
        raise ConfigError(
            f"{name} is a bare encoder, trained for no task, so its answers would be random. "
            "Train it on your pairs first: give it to train as init."
        )
    if not (definition := settings(path, TOKENIZER)):
        raise UnsupportedError(
            f"{name} has no {TOKENIZER}, so it cannot read any text. Put its tokenizer's files "
            "there, as tokenizer.save_pretrained does."
        )
    if found.lowers_case:
        steps = [{"type": "Lowercase"}, *filter(None, [definition["normalizer"]])]
        definition["normalizer"] = {"type": "Sequence", "normalizers": steps}
    weights, pieces = read_weights(path, found.first_position), piece_count(definition)
    if not pieces <= (rows := len(weights.get(_PIECES, ()))) < 2 * pieces:
        raise ConfigError(
            f"{name} has vectors for {rows:,} pieces, but its {TOKENIZER} has {pieces:,}. Put the "
            "tokenizer that it was trained with there."
        )
    weights[_PIECES] = weights[_PIECES][:pieces]
    text = json.dumps(definition, ensure_ascii=False, separators=(",", ":"))
    return Checkpoint(found, text, weights)
