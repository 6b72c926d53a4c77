"""The base of every neural model: text -> word ids -> word vectors."""

from dataclasses import dataclass
from typing import Literal

import tensorflow as tf

from rtezoo import config, threads
from rtezoo.config import option
from rtezoo.layers.embedding import Embedding
from rtezoo.models.base import PairModel, Spec
from rtezoo.ops.sequences import Pairs
from rtezoo.text.preprocessors import WordPreprocessor
from rtezoo.text.vectors import Vectors


@dataclass(frozen=True)
class WordOptions(config.TextOptions):
    vector_size: int = option(300, "Size of a word vector, unless a vector file sets it.", least=1)
    frequent_words: int = option(
        50_000, "Words from the top of the vector file that are kept beside the training words."
    )
    buckets: int = option(4096, "Vectors that unknown words share, by their hash.", least=1)
    tune_vectors: bool = option(False, "Train the vectors that come from the file.")
    other_words: Literal["fixed", "learned", "context"] = option(
        "fixed",
        "What a word that the vector file lacks gets: a random vector, fixed or learned, or the "
        "mean of its neighbours. With the packaged vectors, the default is learned.",
    )
    input_dropout: float = option(0.0, "Dropout on the word vectors.", below=1)


class WordModel(PairModel):
    """A model whose `network` reads `Pairs` of word ids through `self.embedding`."""

    Options = WordOptions
    parallel_batches = (
        threads.PARALLEL_BATCHES
    )  # Parts of a training step that run side by side on a CPU.
    also_starts_from: tuple[str, ...] = ()  # Other models whose runs `init` may be.
    task_layers: tuple[str, ...] = ()  # Attributes that a model for another task does not take.
    adapted_layers: tuple[str, ...] = ()  # Attributes that each training sets anew from its data.

    def __init__(self, options: WordOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        self.preprocessor: WordPreprocessor = WordPreprocessor(spec.vocabulary, options.truncate)
        self.embedding = Embedding(
            options.vector_size,
            pretrained=spec.pretrained,
            words=len(spec.vocabulary),
            buckets=options.buckets,
            tune_pretrained=options.tune_vectors,
            others=options.other_words if spec.pretrained else "learned",
            dropout=options.input_dropout,
        )

    def member_logits(self, batch: Pairs, training: bool = False) -> tf.Tensor:
        """Returns the logits of each part that learns by itself, `(parts, pairs, labels)`."""
        return self.network(batch, training)[None]

    def count_own_params(self) -> int:
        return self.count_params() - self.embedding.count_params()

    def word_vectors(self) -> Vectors:
        """Returns the vectors that came from a file or, if none did, the learned ones."""
        table = self.embedding.pretrained if self.spec.pretrained else self.embedding.random
        words = self.spec.vocabulary[: self.spec.pretrained or None]
        return Vectors(list(words), table.numpy()[: len(words)])
