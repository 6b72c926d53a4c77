"""A vote of trained models, each with its own vocabulary, in one graph.

soft   p = Σ_i w_i p_i, then p^(1/T) normalised
hard   p = Σ_i w_i onehot(argmax p_i); a tie goes to the soft score, then to label order
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import keras
import tensorflow as tf

from rtezoo import config, registry
from rtezoo.config import option
from rtezoo.evidence import Evidence, Grid
from rtezoo.models.base import PairModel, Spec
from rtezoo.text.labels import label_places

_TIE = 1e-6  # Shares this close are equal but for rounding: 0.1 + 0.2 against 0.3.
_SMALLEST = 1e-30


@dataclass(frozen=True)
class VoteOptions(config.Options):
    voting: Literal["soft", "hard"] = option("soft", "Average probabilities, or count labels.")
    weights: Sequence[float] = option((), "One per member, summing to 1.")
    temperature: float = option(1.0, "T: a mean of calibrated members is too unsure.", least=1e-3)


class Vote(PairModel):
    """Combines `members`, which share a label set. Its label order is the first member's."""

    def __init__(self, options: VoteOptions, members: Sequence[PairModel]) -> None:
        super().__init__(options, Spec(registry.VOTE, members[0].labels))
        self.members = list(members)

    @property
    def truncates(self) -> bool:
        return all(member.truncates for member in self.members)

    def preprocess(self, first: tf.Tensor, second: tf.Tensor) -> dict[str, tf.Tensor]:
        return dict(zip(self.fields, (first, second), strict=True))

    def network(self, batch: Mapping[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        return tf.math.log(tf.maximum(self.decide(batch)[0], _SMALLEST))

    def decide(self, inputs: Mapping[str, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
        soft = hard = 0.0
        for member, weight in zip(self.members, self.options.weights, strict=True):
            probabilities, label = member.decide(inputs)
            order = label_places(self.labels, member.labels)
            soft += weight * tf.gather(probabilities, order, axis=1)
            hard += weight * tf.gather(tf.one_hot(label, len(order)), order, axis=1)
        if self.options.temperature != 1:
            soft = tf.nn.softmax(tf.math.log(soft) / self.options.temperature)
        if self.options.voting == "soft":
            return tf.minimum(soft, 1.0), tf.argmax(soft, axis=1)
        leading = hard >= tf.reduce_max(hard, axis=1, keepdims=True) - _TIE
        return tf.minimum(hard, 1.0), tf.argmax(tf.where(leading, soft, -1.0), axis=1)

    def evidence(self, batch: Any, tokens: Sequence[list[str]], label: int) -> Evidence | None:
        members = zip(self.members, self.options.weights, strict=True)
        names = [f"{member.name} (weight {weight:.2f})" for member, weight in members]
        votes = [
            member.decide(batch)[0].numpy()[0, label_places(self.labels, member.labels)]
            for member in self.members
        ]
        grid = Grid(names, self.labels, [vote.tolist() for vote in votes])
        return Evidence(f"The members' probabilities, in a {self.options.voting} vote", grid=grid)

    def count_own_params(self) -> int:
        return sum(member.count_own_params() for member in self.members)

    def lookup_tables(self) -> list[Any]:
        return [table for member in self.members for table in member.lookup_tables()]

    def why_no_embeddings(self) -> str:
        return "its members each have their own, so ask one of them"

    def get_config(self) -> dict[str, Any]:
        members = [keras.saving.serialize_keras_object(member) for member in self.members]
        options = dataclasses.asdict(self.options)
        return {"name": self.name, "labels": self.labels, "options": options, "members": members}
