"""What the rankers on word vectors share: a network's score, joined by scores of shared words."""

import dataclasses
from dataclasses import dataclass

import tensorflow as tf

from rtezoo.config import option
from rtezoo.costs import Costs
from rtezoo.layers.lexical import FixedBM25, LexicalScore, Overlap, nearest
from rtezoo.models.base import Spec
from rtezoo.models.scoring import RankerOutput, ScoringModel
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


class Ranker(ScoringModel, WordModel):
    """A ranker on word vectors. A subclass supplies `match`."""

    Options = RankerOptions
    task_layers = ("scorer", "lexical")
    adapted_layers = ("bm25",)

    def __init__(self, options: RankerOptions, spec: Spec) -> None:
        super().__init__(options, spec)
        if options.lexical:
            self.lexical = LexicalScore(options.vector_size, len(spec.vocabulary), options.lexical)
        if options.bm25:
            self.bm25 = FixedBM25(len(spec.vocabulary))

    def adapt(self, answers: Sequences) -> None:
        """Takes from the training answers' ids the word statistics that the `bm25` option needs."""
        if self.options.bm25:
            counted = tf.constant([*map(is_content_word, self.spec.vocabulary)], tf.bool)
            self.bm25.adapt(answers, counted)

    def with_near_cost(self, costs: Costs) -> Costs:
        """`near` compares all of a batch's question words with all its words. A step has few."""
        crossed = 4 if self.options.near else 0
        return costs._replace(predicting=dataclasses.replace(costs.predicting, crossed=crossed))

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
