"""Transformer models from weights that have names: a checkpoint's, or another model's."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from rtezoo import registry
from rtezoo.errors import ConfigError
from rtezoo.hub.checkpoint import read_checkpoint
from rtezoo.hub.files import origin
from rtezoo.layers.base import dtype_policy
from rtezoo.layers.transformer import EncoderOptions
from rtezoo.models.base import Spec
from rtezoo.models.transformers.base import TransformerModel
from rtezoo.text.labels import label_places

_FREE = {"dropout", "tune_vectors", "frozen_layers"}  # The encoder's options that no weight shows.


def named_weights(part: Any, prefix: str = "") -> dict[str, keras.Variable]:
    """Returns the weights by their attributes' path, such as `encoder.stack.0.expand.bias`."""
    if isinstance(part, keras.Variable):
        return {prefix[:-1]: part}
    children: Any = ()
    if isinstance(part, keras.Layer) and part.weights:
        children = (item for item in vars(part).items() if not item[0].startswith("_"))
    elif isinstance(part, list):
        children = enumerate(part)
    found = (named_weights(child, f"{prefix}{name}.") for name, child in children)
    return {name: weight for each in found for name, weight in each.items()}


def assign(model: TransformerModel, weights: Mapping[str, np.ndarray], source: object) -> None:
    """Gives every weight of `model` its value."""
    for name, weight in named_weights(model).items():
        if name not in weights or weights[name].shape != weight.shape:
            raise ConfigError(f"{source} lacks the weight {name}, of shape {weight.shape}.")
        weight.assign(weights[name].astype(weight.dtype, copy=False))


def from_checkpoint(path: Path, truncate: bool = False, bare: bool = False) -> TransformerModel:
    """A `bare` encoder, which is otherwise refused, becomes a bi_encoder to start training from."""
    settings, tokenizer, weights = read_checkpoint(path, bare=bare)
    builder = registry.find(settings.model).builder
    options = builder.Options(**settings.options, truncate=truncate)
    model = builder(options, Spec(settings.model, settings.labels, tokenizer=tokenizer))
    assign(model, weights, origin(path)["name"])
    return model


def as_teacher(model: TransformerModel, dtype: str) -> TransformerModel:
    """Returns a copy that computes in `dtype` and, if it is a ranker, gives plain logits."""
    logits = {"score": "logit"} if hasattr(model.options, "score") else {}
    with dtype_policy(dtype):
        copy = type(model)(dataclasses.replace(model.options, **logits), model.spec)
    for ours, theirs in zip(copy.weights, model.weights, strict=True):
        ours.assign(keras.ops.cast(theirs, ours.dtype))
    return copy


def inherited_options(old: TransformerModel, name: str) -> dict[str, Any]:
    """Returns the options with which the model `name` starts from `old`."""
    options = dataclasses.asdict(old.options)
    if name != old.name and not old.joins:  # Its length was that of one text.
        options["max_tokens"] = max(old.options.max_tokens, min(old.options.positions, 512))
    return {
        key: options[key] for key in registry.find(name).builder.Options.names() if key in options
    }


def with_new_head(
    old: TransformerModel, name: str, options: Any, labels: Sequence[str]
) -> TransformerModel:
    """Returns a model on a copy of `old`'s encoder. A label that `old` has keeps its weights."""
    for key in set(EncoderOptions.names()) - _FREE:
        if (had := getattr(old.options, key)) != getattr(options, key):
            raise ConfigError(
                f"These options do not fit the weights of `init`, which has {key}={had}. To "
                "start from random weights, give `init='none'`."
            )
    spec = Spec(name, tuple(labels), tokenizer=old.spec.tokenizer)
    model = registry.find(name).builder(options, spec)
    theirs, ours = named_weights(old), named_weights(model)
    places = label_places(model.labels or ["score"], old.labels or ["score"])
    for key in ours.keys() & theirs.keys():
        values = theirs[key].numpy()
        if key.startswith("classifier."):
            kept, values = values / old.spec.temperature, ours[key].numpy()
            for place, their_place in enumerate(places):
                if their_place is not None:
                    values[..., place] = kept[..., their_place]
        ours[key].assign(values)
    return model
