"""How a ranker's scores are shown."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from rtezoo.data.ranking.candidates import TREC_SUFFIXES, trec_lines
from rtezoo.data.tables import Row
from rtezoo.formatting import TITLES, figure, titled
from rtezoo.tasks.display import Display, Record, Scores, Table
from rtezoo.tasks.ranking.metrics import METRICS

_POLICIES = {
    "answerable": "questions with a right answer ({:,} without one left out)",
    "clean": "questions with a right and a wrong answer ({:,} others left out)",
    "all": "questions ({:,} left out; those with no right answer score 0)",
}


def _trec_run(results: Iterable[tuple[Row, Record]], model: str) -> Iterator[str]:
    return trec_lines(((row, record["score"]) for row, record in results), model)


class RankingDisplay(Display):
    inputs: ClassVar = {
        "question": "A question for a ranker.",
        "answer": "One answer to score.",
        "candidates": "Answers to rank: a .txt file with one a line, or a table of answers.",
    }
    forms = (("question", "candidates"), ("question", "answer"))
    example: ClassVar = {"question": "How do I pay?", "candidates": "FILE"}
    action = "Rank"
    unit = "questions"
    mistake_columns = ("question", "ranked first", "best right answer", "lead")
    writers: ClassVar = dict.fromkeys(TREC_SUFFIXES, _trec_run)

    def line(self, record: Record) -> str:
        return str(record["score"])

    def listing(self, results: Iterable[tuple[Row, Record]]) -> Iterator[str]:
        best = sorted(results, key=lambda result: -result[1]["score"])
        for rank, (row, record) in enumerate(best, 1):
            yield f"{rank}\t{record['score']:.4f}\t{' '.join(row.second.split())}"

    def caption(self, record: Record) -> str:
        return f"score {record['score']:.3f}"

    def headline(self, scores: Scores) -> str:
        shown = ", ".join(titled(key, scores[key]) for key in METRICS)
        which = _POLICIES[scores["policy"]].format(scores["left_out"])
        return f"{shown} on {scores['questions']:,} {which}"

    def breakdown(self, scores: Scores, model: str) -> list[str | Table]:
        baselines = scores["baselines"]
        rankers = {model: scores, "BM25": baselines["bm25"], "chance": baselines["chance"]}
        rows = [[name, *(figure(key, of[key]) for key in METRICS)] for name, of in rankers.items()]
        return [Table(["ranker", *(TITLES[key] for key in METRICS)], rows, len(METRICS))]

    def note(self, scores: Scores) -> str:
        return ", ".join(titled(key, scores[key]) for key in ("mrr", "p_at_1"))
