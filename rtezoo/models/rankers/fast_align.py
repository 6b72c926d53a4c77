"""`fast_align` as a ranker: the same towers, each with one output in place of the logits."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras

from rtezoo.costs import Costs
from rtezoo.evidence import Evidence, aligned
from rtezoo.layers.base import dense
from rtezoo.models.base import Spec
from rtezoo.models.classifiers.fast_align import AlignOptions, Towers
from rtezoo.models.rankers.base import Ranker, RankerOptions
from rtezoo.models.scoring import RankerOutput
from rtezoo.ops.sequences import Pairs, Words


@dataclass(frozen=True)
class AlignRankerOptions(AlignOptions, RankerOptions):
    pass


class FastAlignRanker(Towers, Ranker):
    """The answer is the first sentence: like a premise, it should hold what the other says."""

    Options = AlignRankerOptions
    also_starts_from = ("fast_align",)

    def __init__(self, options: AlignRankerOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        small = keras.initializers.RandomNormal(0, 0.01)
        self.scorer = dense(options.towers * options.hidden, 1, bias=False, start=small)

    @property
    def costs(self) -> Costs:
        return self.with_near_cost(super().costs)

    def match(self, words: Words, batch: Pairs, training: bool) -> RankerOutput:
        return RankerOutput(
            self.tower_outputs(self.scorer, words, batch.swapped(), training)[..., 0]
        )

    def evidence(self, batch: Pairs, tokens: Sequence[list[str]], label: int) -> Evidence:
        weights = self.alignment(batch.swapped())
        return aligned(tokens[1], tokens[0], weights, roles=self.fields[::-1])
