"""What the rankers share: one BiGRU reads question and answer, and their vectors are compared.

cosine   s = xᵀy / (‖x‖ ‖y‖)
gesd     s = σ(xᵀy + 1) / (1 + ‖x − y‖)
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import keras
import tensorflow as tf

from rtezoo import config
from rtezoo.config import option
from rtezoo.layers import pooling
from rtezoo.layers.gated import SteeredGRU
from rtezoo.layers.lexical import FixedBM25, LexicalScore, Overlap, nearest
from rtezoo.layers.recurrent import Bidirectional
from rtezoo.layers.sequences import Pairs, Sequences, Words, dots, occurrences
from rtezoo.models.base import Spec
from rtezoo.models.evidence import Evidence
from rtezoo.models.words import WordModel, WordOptions
from rtezoo.text.english import is_content_word


@dataclass(frozen=True)
class RankerOptions(WordOptions):
    units: int = option(165, "Size of the GRU's state, per direction.", least=1)
    pooling: Literal["mean", "max"] = option("mean", "How states become a sentence's vector.")
    similarity: Literal["cosine", "gesd"] = option("cosine", "How two vectors become a score.")
    lexical: float = option(0.0, "Starting weight of a learned BM25-like score; 0 adds none.")
    near: float = option(
        0.0, "In that score, a word of more than this cosine counts in part; 0 is off.", below=1
    )
    bm25: float = option(0.0, "Weight of plain BM25, which joins the score outside training.")
    mark_shared: bool = option(False, "Add a fixed vector to each word that the question has too.")
    dropout: float = option(0.0, "Dropout on the two vectors.", below=1)


class Asked(NamedTuple):
    """The distinct questions' vectors r_q, and for each pair the number of its question."""

    vectors: tf.Tensor
    of: tf.Tensor


class Reading(NamedTuple):
    """What a ranker makes of each pair.

    Attributes:
        scores: `(pairs,)`.
        attention: The weight of each of the answer's tokens, `(tokens,)`, if it has one.
        occam: `(pairs,)`: w_qpᵀ r_q, which weighs the penalty on those weights, if there is one.
    """

    scores: tf.Tensor
    attention: Sequences | None
    occam: tf.Tensor | None


class Ranker(WordModel):
    """A model from `{"question": texts, "answer": texts}` to scores, `(pairs,)`.

    A subclass supplies `read_answers`.
    """

    Options = RankerOptions
    Fitting = config.Ranking
    task = "ranking"
    fields = ("question", "answer")
    has_attention = True
    lanes = 1  # Its batches are small, and its two directions already run side by side.

    def __init__(self, options: RankerOptions, spec: Spec) -> None:
        super().__init__(options, dataclasses.replace(spec, labels=()))
        self.gru = Bidirectional(SteeredGRU, options.vector_size, options.units)
        self.pool = pooling.mean if options.pooling == "mean" else pooling.maximum
        self.dropout = keras.layers.Dropout(options.dropout)
        if options.mark_shared:  # The GRU's kernel learns what to make of it.
            random = keras.initializers.RandomNormal(0, 1)
            self.mark = self.add_weight(
                (1, options.vector_size), random, trainable=False, name="mark"
            )
        if options.lexical:
            self.lexical = LexicalScore(options.vector_size, len(spec.vocabulary), options.lexical)
        if options.bm25:
            self.bm25 = FixedBM25(len(spec.vocabulary))

    def adapt(self, answers: Sequences) -> None:
        """Takes from the training answers' ids the word statistics that the `bm25` option needs."""
        if self.options.bm25:
            counted = is_content_word(tf.constant(self.spec.vocabulary, tf.string))
            self.bm25.adapt(answers, counted)

    def read_answers(
        self, words: Words, answers: tf.Tensor, asked: Asked, training: bool
    ) -> tuple[tf.Tensor, Sequences | None]:
        """Returns r_a and any attention for the sentences of `words` numbered `answers`."""
        raise NotImplementedError

    def occam_weight(self, r_q: tf.Tensor) -> tf.Tensor | None:
        return None

    def read(self, batch: Pairs, training: bool = False) -> Reading:
        words = self.embedding(batch.sentences, training=training)
        distinct, question_of = tf.unique(batch.first)
        questions = words.take(distinct)
        asked = Asked(self.pool(self.gru(questions, training=training)), question_of)
        question_ids, answer_ids = batch.sides()
        in_answer, in_question = occurrences(question_ids, answer_ids)
        answers = batch.second
        if self.options.mark_shared:
            apart = Words(words.table, words.tokens.take(answers))
            words, answers = apart.marked(in_question > 0, self.mark), tf.range(tf.size(answers))
        r_a, attention = self.read_answers(words, answers, asked, training)
        r_q = tf.gather(self.dropout(asked.vectors, training=training), question_of)
        scores = self.compare(r_q, self.dropout(r_a, training=training))[:, 0]
        overlap = Overlap(question_ids, in_answer, answer_ids.lengths)
        if self.options.lexical:
            scores += self.lexical(overlap, questions.take(question_of), near=self._near(batch))
        if self.options.bm25 and not training:  # Negatives chosen by BM25 would train against it.
            scores += self.options.bm25 * self.bm25(overlap)
        n = self.occam_weight(asked.vectors)
        return Reading(scores, attention, None if n is None else tf.gather(n, question_of))

    def _near(self, batch: Pairs) -> tf.Tensor | float:
        if not (least := self.options.near):
            return 0.0
        words = self.embedding(batch.sentences)  # Without dropout, which would blur the cosines.
        cosines = nearest(words, *batch._replace(sentences=words.tokens).sides())
        return tf.nn.relu(cosines - least) / (1 - least)

    def compare(self, x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        x, y = tf.cast(x, tf.float32), tf.cast(y, tf.float32)  # A margin is finer than 16 bits.
        if self.options.similarity == "gesd":
            return tf.sigmoid(dots(x, y) + 1) / (1 + tf.sqrt(dots(x - y, x - y) + 1e-12))
        return dots(tf.math.l2_normalize(x, axis=1), tf.math.l2_normalize(y, axis=1))

    def network(self, batch: Pairs, training: bool = False) -> tf.Tensor:
        return self.read(batch, training).scores

    def evidence(self, batch: Pairs, tokens: Sequence[list[str]], label: int) -> Evidence | None:
        attention = self.read(batch).attention
        if attention is None:
            return None
        weights = attention.values.numpy().tolist()
        return Evidence("The question's attention to each word of the answer", second=weights)

    def decide(self, inputs: Mapping[str, tf.Tensor]) -> tuple[tf.Tensor, ...]:
        return (self(inputs),)

    def why_no_embeddings(self) -> str:
        return "it is trained to rank answers, so use `rank`"

    def compute_output_spec(self, *args: object, **kwargs: object) -> keras.KerasTensor:
        return keras.KerasTensor((None,))
