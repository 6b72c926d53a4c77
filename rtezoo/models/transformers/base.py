"""The base of the transformer models: text -> pieces -> an encoder's states."""

import dataclasses
import json
from dataclasses import dataclass
from typing import ClassVar

from rtezoo import config
from rtezoo.config import MAX_TOKENS, option
from rtezoo.costs import Cost, Costs, Limit
from rtezoo.errors import ConfigError
from rtezoo.layers.transformer import Encoder, EncoderOptions
from rtezoo.models.base import NeuralModel, Spec
from rtezoo.text.subwords.definition import of_words
from rtezoo.text.subwords.preprocessor import SubwordPreprocessor

_BATCH_TOKENS = 1024  # Larger batches fall out of a core's cache.


@dataclass(frozen=True)
class TransformerOptions(EncoderOptions, config.TextOptions):
    max_tokens: int = option(
        512, "The most tokens that it reads at once.", least=8, most=MAX_TOKENS
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.units % self.heads:
            raise ConfigError(f"{self.heads} heads cannot share {self.units} units equally.")
        if self.max_tokens > self.positions and not self.distances:
            raise ConfigError(f"max_tokens cannot pass the {self.positions:,} positions.")


class TransformerModel(NeuralModel):
    """A model whose `network` reads `Pairs` of piece ids through `self.encoder`.

    Without a checkpoint's tokenizer in its `Spec`, its pieces are its vocabulary and the letters.
    """

    Options = TransformerOptions
    joins: ClassVar[bool]  # Whether the encoder reads both texts as one sequence.

    def __init__(self, options: TransformerOptions, spec: Spec) -> None:
        tokenizer = spec.tokenizer or json.dumps(of_words(spec.vocabulary))
        super().__init__(options, dataclasses.replace(spec, vocabulary=(), tokenizer=tokenizer))
        self.preprocessor: SubwordPreprocessor = SubwordPreprocessor(
            tokenizer, options.max_tokens, self.joins, options.truncate
        )
        self.encoder = Encoder(options, self.preprocessor.pieces)

    @property
    def costs(self) -> Costs:
        """Prediction holds one layer's values at a time, and training every layer's."""
        size = self.options
        token, square = 4 * (16 * size.units + 4 * size.hidden), 4 * size.heads * 8
        longest = size.max_tokens * (1 if self.joins else 2)
        predicting = Cost(token, square=square, pads=True, longest=longest)
        training = dataclasses.replace(
            predicting, token=token * size.layers, square=square * (1 + size.layers / 4)
        )
        limit = Limit() if size.truncate else self.preprocessor.limit
        return Costs(predicting, training, _BATCH_TOKENS, subwords=True, limit=limit)

    def count_own_params(self) -> int:
        return self.count_params() - self.encoder.pieces.count_params()
