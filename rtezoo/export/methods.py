"""A predictor's methods as functions of string tensors, for graphs here and in an export."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from rtezoo.models.protocols import Attends, Embeds

Method = Callable[..., dict[str, tf.Tensor]]


def methods_of(model: Any) -> dict[str, Method]:
    def embed(texts: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"embedding": model.embed(texts)}

    def attend(first: tf.Tensor, second: tf.Tensor) -> dict[str, tf.Tensor]:
        weights, lengths = model.attention_weights(model.preprocess(first, second))
        return {"weights": weights, "lengths": lengths}

    methods: dict[str, Method] = {"predict": model.infer}
    if isinstance(model, Embeds) and model.encodes_apart:
        methods["embed"] = embed
    if isinstance(model, Attends):
        methods["attend"] = attend
    return methods
