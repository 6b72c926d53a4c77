"""A vote of trained models, each with its own vocabulary, in one graph.

soft   p = Σ_i w_i p_i, then p^(1/T) normalised
hard   p = Σ_i w_i onehot(argmax p_i); a tie goes to the soft score, then to label order
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import keras
import tensorflow as tf

from rtezoo import config, registry
from rtezoo.config import option
from rtezoo.costs import Costs
from rtezoo.evidence import Evidence, Grid
from rtezoo.models.base import PairModel, Spec
from rtezoo.text.labels import label_places
from rtezoo.text.preprocessors import RawText

_TIE = 1e-6  # Shares this close are equal but for rounding: 0.1 + 0.2 against 0.3.
_SMALLEST = 1e-30


@dataclass(frozen=True)
class VoteOptions(config.Options):
    voting: Literal["soft", "hard"] = option("soft", "Average probabilities, or count labels.")
    weights: Sequence[float] = option((), "One per member, summing to 1.")
    temperature: float = option(1.0, "T: a mean of calibrated members is too unsure.", least=1e-3)


class Vote(PairModel):
    """Combines `members`, which share a label set. Its label order is the first member's."""

    Options = VoteOptions

    def __init__(self, options: VoteOptions, members: Sequence[PairModel]) -> None:
        super().__init__(options, Spec(registry.VOTE, members[0].labels))
        self.members = list(members)
        self.preprocessor = RawText([t for each in members for t in each.preprocessor.tables])

    @property
    def truncates(self) -> bool:
        return all(member.truncates for member in self.members)

    @property
    def costs(self) -> Costs:
        return Costs.together([member.costs for member in self.members])

    def network(self, batch: tuple[tf.Tensor, tf.Tensor], training: bool = False) -> tf.Tensor:
        return tf.math.log(tf.maximum(self.infer(*batch)["probabilities"], _SMALLEST))

    def infer(self, first: tf.Tensor, second: tf.Tensor) -> dict[str, tf.Tensor]:
        votes = list(zip(self.options.weights, self._votes(first, second), strict=True))
        soft = tf.add_n([w * p for w, (p, _) in votes])
        if self.options.temperature != 1:
            soft = tf.nn.softmax(tf.math.log(soft) / self.options.temperature)
        shares = soft
        if self.options.voting == "hard":
            shares = tf.add_n([w * chosen for w, (_, chosen) in votes])
            soft = tf.where(shares >= tf.reduce_max(shares, 1, keepdims=True) - _TIE, soft, -1.0)
        return {"probabilities": tf.minimum(shares, 1.0), "label_id": tf.argmax(soft, axis=1)}

    def _votes(self, first: tf.Tensor, second: tf.Tensor) -> Iterator[list[tf.Tensor]]:
        """Yields each member's probabilities, and its label one-hot, in the vote's label order."""
        for member in self.members:
            outputs, order = member.infer(first, second), label_places(self.labels, member.labels)
            vote = outputs["probabilities"], tf.one_hot(outputs["label_id"], len(order))
            yield [tf.gather(part, order, axis=1) for part in vote]

    def evidence(self, batch: Any, tokens: Sequence[list[str]], label: int) -> Evidence | None:
        members = zip(self.members, self.options.weights, strict=True)
        names = [f"{member.name} (weight {weight:.2f})" for member, weight in members]
        grid = Grid(names, self.labels, [p[0].numpy().tolist() for p, _ in self._votes(*batch)])
        return Evidence(f"The members' probabilities, in a {self.options.voting} vote", grid=grid)

    def count_own_params(self) -> int:
        return sum(member.count_own_params() for member in self.members)

    def get_config(self) -> dict[str, Any]:
        members = [keras.saving.serialize_keras_object(member) for member in self.members]
        options = dataclasses.asdict(self.options)
        return {"name": self.name, "labels": self.labels, "options": options, "members": members}

    @classmethod
    def from_own_config(cls, config: Mapping[str, Any]) -> Self:
        members = [*map(keras.saving.deserialize_keras_object, config["members"])]
        return cls(VoteOptions(**config["options"]), members)
