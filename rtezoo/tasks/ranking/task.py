"""The examples and outputs of a ranker."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from rtezoo.config import RankerTraining
from rtezoo.data.layouts import QUESTIONS
from rtezoo.data.ranking.candidates import read_candidate_rows
from rtezoo.data.ranking.question_tables import read_questions, with_faq_labels
from rtezoo.data.ranking.questions import Questions
from rtezoo.data.tables import Row, Source
from rtezoo.formats.writers import rounded
from rtezoo.tasks.base import SAMPLE, Signature, Task
from rtezoo.tasks.display import Record
from rtezoo.tasks.evaluation import Outputs, Tokenize
from rtezoo.tasks.ranking.display import RankingDisplay
from rtezoo.tasks.ranking.metrics import RankingEvaluation
from rtezoo.tasks.ranking.sampling import QuestionSampler


class Ranking(Task):
    """Its models give `score`, `(pairs,)`."""

    name = "ranking"
    layout = QUESTIONS
    sample = SAMPLE / "faq.csv", None
    output = "score"
    signatures: ClassVar = {
        "serving_default": Signature("predict", QUESTIONS.texts, ("score",)),
        "rank": Signature("predict", ("question", "candidates"), ("score",), shares_first=True),
    }
    fast_model = "fast_align_ranker"
    metric = "map"
    objective = "rtezoo.tasks.ranking.objective:RankingLoss"
    Evaluation = RankingEvaluation
    display = RankingDisplay()
    groups_by_first = True

    def read(self, source: Source, split: str, **reading: Any) -> Questions:
        examples = read_questions(source, split=split, soft_labels=split != "test", **reading)
        return examples if split == "train" else examples.without_teacher()

    def rows(
        self, source: Source, split: str = "test", labelled: bool = False, **reading: Any
    ) -> Iterator[Row]:
        return read_candidate_rows(source, split=split, labelled=labelled, **reading)

    def with_implied_labels(self, rows: list[Row], columns: Mapping[str, str] | None) -> list[Row]:
        return with_faq_labels(rows, columns)

    def for_scoring(self, examples: Questions, labels: tuple[str, ...]) -> Questions:
        return examples.with_wrong_answers() if examples.targets.all() else examples

    def summary(self, examples: Questions) -> str:
        answerable = np.count_nonzero(examples.rights)
        return f"{len(examples.sizes):,} questions, {answerable:,} answerable"

    def sampler(
        self, examples: Questions, options: RankerTraining, tokenize: Tokenize
    ) -> QuestionSampler:
        return QuestionSampler(examples, options, tokenize)

    def predictions(self, outputs: Outputs, labels: Sequence[str]) -> list[float]:
        return outputs["score"].tolist()

    def records(self, outputs: Outputs, labels: Sequence[str]) -> list[Record]:
        return [{"score": score} for score in rounded(outputs["score"])]

    def explained(self, outputs: Outputs) -> tuple[str, int, np.ndarray]:
        return "score", 0, outputs["score"][:, None]
