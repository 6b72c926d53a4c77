"""The base of every neural model: text -> word ids -> word vectors."""

from dataclasses import dataclass
from typing import Literal

from rtezoo import config
from rtezoo.config import option
from rtezoo.layers.embedding import Embedding
from rtezoo.models.base import NeuralModel, Spec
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


class WordModel(NeuralModel):
    """A model whose `network` reads `Pairs` of word ids through `self.embedding`."""

    Options = WordOptions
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

    def count_own_params(self) -> int:
        return self.count_params() - self.embedding.count_params()

    def word_vectors(self) -> Vectors:
        """Returns the vectors that came from a file or, if none did, the learned ones."""
        table = self.embedding.pretrained if self.spec.pretrained else self.embedding.random
        words = self.spec.vocabulary[: self.spec.pretrained or None]
        return Vectors(list(words), table.numpy()[: len(words)])
