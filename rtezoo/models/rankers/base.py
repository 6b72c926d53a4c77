"""What all rankers share: a network's score of each pair, joined by scores of shared words."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import keras
import tensorflow as tf

from rtezoo import config
from rtezoo.config import option
from rtezoo.layers.lexical import FixedBM25, LexicalScore, Overlap, nearest
from rtezoo.models.base import Spec
from rtezoo.models.words import WordModel, WordOptions
from rtezoo.ops.sequences import Pairs, Sequences, Words, occurrences
from rtezoo.text.english import is_content_word


@dataclass(frozen=True)
class RankerOptions(WordOptions):
    lexical: float = option(0.0, "Starting weight of a learned BM25-like score; 0 adds none.")
    near: float = option(
        0.0, "In that score, a word of more than this cosine counts in part; 0 is off.", below=1
    )
    bm25: float = option(0.0, "Weight of plain BM25, which joins the score outside training.")


class RankerOutput(NamedTuple):
    """What a ranker makes of each pair.

    Attributes:
        scores: `(parts, pairs)`: those of each part of the model that learns by itself.
        attention: The weight of each of the answer's tokens, `(tokens,)`, if there is one.
        occam: `(pairs,)`: w_qpᵀ r_q, which weighs the penalty on those weights, if there is one.
    """

    scores: tf.Tensor
    attention: Sequences | None = None
    occam: tf.Tensor | None = None


class Ranker(WordModel):
    """A model from `{"question": texts, "answer": texts}` to scores, `(pairs,)`.

    A subclass supplies `match`.
    """

    Options = RankerOptions
    Fitting = config.RankerTraining
    task = "ranking"
    fields = ("question", "answer")
    task_layers = ("scorer", "lexical")
    adapted_layers = ("bm25",)

    def __init__(self, options: RankerOptions, spec: Spec) -> None:
        super().__init__(options, dataclasses.replace(spec, labels=()))
        if options.lexical:
            self.lexical = LexicalScore(options.vector_size, len(spec.vocabulary), options.lexical)
        if options.bm25:
            self.bm25 = FixedBM25(len(spec.vocabulary))

    def adapt(self, answers: Sequences) -> None:
        """Takes from the training answers' ids the word statistics that the `bm25` option needs."""
        if self.options.bm25:
            counted = tf.constant([*map(is_content_word, self.spec.vocabulary)], tf.bool)
            self.bm25.adapt(answers, counted)

    def match(self, words: Words, batch: Pairs, training: bool) -> RankerOutput:
        """Returns the network's output, given the vectors of `batch.sentences`."""
        raise NotImplementedError

    def read(self, batch: Pairs, training: bool = False) -> RankerOutput:
        words = self.embedding(batch.sentences, training=training)
        output = self.match(words, batch, training)
        questions, answers = batch.sides()
        overlap = Overlap(questions, occurrences(questions, answers)[0], answers.lengths)
        scores = tf.cast(output.scores, tf.float32)
        if self.options.lexical:
            near = self._near(words, batch, training)
            scores += self.lexical(overlap, words.take(batch.first), near=near)
        if self.options.bm25 and not training:  # Negatives chosen by BM25 would train against it.
            scores += self.options.bm25 * self.bm25(overlap)
        return output._replace(scores=scores)

    def _near(self, words: Words, batch: Pairs, training: bool) -> tf.Tensor | float:
        if not (least := self.options.near):
            return 0.0
        if training:
            words = self.embedding(batch.sentences)  # Without dropout, which blurs the cosines.
        cosines = nearest(words, *batch.sides(words.tokens))
        return tf.nn.relu(cosines - least) / (1 - least)

    def network(self, batch: Pairs, training: bool = False) -> tf.Tensor:
        return tf.reduce_mean(self.read(batch, training).scores, axis=0)

    def infer(self, first: tf.Tensor, second: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"score": self({"question": first, "answer": second})}

    def compute_output_spec(self, *args: object, **kwargs: object) -> keras.KerasTensor:
        return keras.KerasTensor((None,))
