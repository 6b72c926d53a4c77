"""A trained model, ready to predict, evaluate and export."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rtezoo import pretrained, tasks
from rtezoo.data.columns import IfPresent
from rtezoo.data.examples import Examples
from rtezoo.data.inputs import read_pairs, read_strings
from rtezoo.data.layouts import CANDIDATES, TEXTS
from rtezoo.data.tables import Row, Source
from rtezoo.errors import ConfigError, argument
from rtezoo.formats.files import local_path
from rtezoo.progress import log
from rtezoo.runtime import folder
from rtezoo.runtime.batching import in_batches, refuse_costly
from rtezoo.runtime.explanations import Explanation, explain
from rtezoo.runtime.predictor import Predictor, keras_predictor
from rtezoo.runtime.run_writer import RunWriter, claim
from rtezoo.tasks.evaluation import Evaluation, Outputs

ColumnNames = Mapping[str, str] | None

_LACKS = {
    "probabilities": "gives scores. Use `rank` or `predict`.",
    "score": "labels pairs. Train a ranker to rank answers.",
    "embed": "has no sentence vectors, as it does not encode each sentence by itself. Train a "
    "sentence encoder, such as infersent_bilstm_max.",
    "attend": "puts no weight on the words of an answer. Give a run of oarnn, iarnn_word or "
    "iarnn_context.",
}


class Ranked(NamedTuple):
    """A candidate, with its place in the list that was given."""

    index: int  # type: ignore[assignment]
    score: float
    text: str


class Run:
    """A trained model, given as a Keras model of the zoo or as any `Predictor`.

    Its methods take pairs as a list of tuples or of dicts, a data frame or a dict of columns.
    Where those have names they are read by name, and `columns` gives unusual ones, by role.

    Attributes:
        record: How it was trained: its training options and its data's fingerprints.
        metrics: Its scores on dev and test, and the history of its training.
        path: Its folder, or None if it was not saved.
    """

    def __init__(
        self,
        model: Any,
        record: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
        path: Path | None = None,
    ) -> None:
        self.predictor: Any = model if isinstance(model, Predictor) else keras_predictor()(model)
        self.record, self.metrics, self.path = dict(record or {}), dict(metrics or {}), path
        self.name: str = self.predictor.info.name
        self.labels: tuple[str, ...] = self.predictor.info.labels
        self.task = tasks.find(self.predictor.info.task)

    def __repr__(self) -> str:
        return f"<Run {self.name} labels={self.labels} path={self.path}>"

    @property
    def model(self) -> Any:
        """The `keras.Model`."""
        return self.predictor.model

    def outputs(self, pairs: Source, *, columns: ColumnNames = None) -> Outputs:
        """Returns all that the model says of each pair, by the names that its task gives."""
        rows = read_pairs(pairs, self.task.layout, self.columns(columns))
        return in_batches(self.predictor, "predict", rows, 2)

    def predict(self, pairs: Source, *, columns: ColumnNames = None) -> list[Any]:
        """Returns the label of each pair or, from a ranker, its score."""
        return self.task.predictions(self.outputs(pairs, columns=columns), self.labels)

    def predict_proba(self, pairs: Source, *, columns: ColumnNames = None) -> np.ndarray:
        """Returns each label's probability for each pair, `(pairs, len(labels))`."""
        self.require("probabilities")
        return self.outputs(pairs, columns=columns)["probabilities"]

    def rank(
        self, question: str, candidates: Source, *, columns: ColumnNames = None
    ) -> list[Ranked]:
        """Returns a ranker's candidates, best first. Equal ones keep their order."""
        self.require("score")
        texts = list(read_strings(candidates, CANDIDATES, self.columns(columns, CANDIDATES.roles)))
        scores = self.predict([(question, text) for text in texts])
        ranked = map(Ranked, range(len(texts)), scores, texts)
        return sorted(ranked, key=lambda candidate: -candidate.score)

    def explain(self, first: str, second: str) -> Explanation:
        """Returns the prediction for one pair, and what it rests on. `rtezoo.draw` shows it."""
        (pair,) = read_pairs([(first, second)], self.task.layout)
        return explain(self.predictor, self.task, *pair)

    def attention(self, pairs: Source, *, columns: ColumnNames = None) -> list[np.ndarray]:
        """Returns, for each question and answer, a ranker's weight on each token of the answer."""
        self.require("attend")
        rows = read_pairs(pairs, self.task.layout, self.columns(columns))
        found = in_batches(self.predictor, "attend", rows, 2)
        return np.split(found["weights"], np.cumsum(found["lengths"]))[:-1]

    def embed(self, sentences: Source, *, columns: ColumnNames = None) -> np.ndarray:
        """Returns one vector per sentence, if the model encodes each sentence by itself."""
        self.require("embed")
        rows = zip(read_strings(sentences, TEXTS, columns))
        return in_batches(self.predictor, "embed", rows, 1)["embedding"]

    def evaluate(
        self,
        data: Source | Examples,
        *,
        columns: ColumnNames = None,
        label_map: Mapping[Any, Any] | None = None,
        code_page: str | None = None,
        questions: str | None = None,
        label: str | None = None,
        precision: float | None = None,
    ) -> dict[str, Any]:
        """Scores labelled pairs: a file, a list of files, a data frame or rows.

        A ranker is scored on the `questions` that are "answerable" (the default), on the "clean"
        ones, which have a wrong answer too, or on "all", of which an unanswerable one scores 0. A
        `label` and a wanted `precision` add `operating_point`: the `threshold` that gives it, and
        the `recall`.

        Returns:
            `examples`, `skipped`, `accuracy`, `macro_f1`, `calibration_error`, `classes`
            (precision, recall and F1 by label) and `confusion` (true labels down, predicted ones
            across). For a ranker, after the first two: `policy`, `questions`, `left_out`, `map`,
            `mrr`, `p_at_1` and `baselines`.
        """
        if not isinstance(data, Examples):
            data = self.read(data, columns=columns, label_map=label_map, code_page=code_page)
        evaluation = self.evaluation(data, questions=questions, label=label, precision=precision)
        return evaluation.scores(self.outputs(evaluation.pairs()))

    def evaluation(self, examples: Examples, **options: Any) -> Evaluation:
        """Makes `examples` ready to score this run on, with the last options of `evaluate`."""
        self.check_lengths(examples)
        return self.task.evaluation(examples, self.labels, self.predictor.tokenize, **options)

    def check_lengths(self, examples: Examples) -> None:
        """Refuses, by its line, a text that is too long or a pair that takes too much memory."""
        self.predictor.check_lengths(examples.long_texts.items())
        refuse_costly(self.predictor, examples.long_pairs())

    def check_rows(self, rows: Sequence[Row]) -> None:
        """As `check_lengths`, for the rows of a table."""
        self.predictor.check_lengths(text for row in rows for text in row.long_texts().items())
        refuse_costly(self.predictor, ((row.pair, row.where) for row in rows))

    def read(
        self,
        data: Source,
        split: str = "test",
        *,
        columns: ColumnNames = None,
        label_map: Mapping[Any, Any] | None = None,
        code_page: str | None = None,
    ) -> Examples:
        """Reads labelled pairs as this run's training did, unless told otherwise."""
        if not label_map and (label_map := self.record.get("reading", {}).get("label_map")):
            log.info(f"Renaming labels as in training: {argument('label_map', label_map)}.")
        reading = {"columns": self.columns(columns), "label_map": label_map, "code_page": code_page}
        return self.task.read(data, split, **reading)

    def columns(self, given: ColumnNames, roles: Iterable[str] | None = None) -> ColumnNames:
        """Returns `given`, or else the columns of its training, for any table that has them."""
        remembered = self.record.get("reading", {}).get("columns", {})
        remembered = {role: remembered[role] for role in roles or remembered if role in remembered}
        return given or (IfPresent(remembered) if remembered else None)

    def require(self, ability: str) -> None:
        """Raises unless the run has the output or the method of this name."""
        if ability not in (self.task.output, *self.predictor.methods):
            raise ConfigError(f"{self.name} {_LACKS[ability]}")

    def patterns(self, top: int = 10) -> dict[str, list[tuple[str, float]]]:
        """Returns each label's strongest patterns in a `feature_lr` run, with their weights."""
        return self.predictor.patterns(top)

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Writes a SavedModel as the next numbered version under `path`; returns its folder."""
        return self.predictor.export(local_path(path))

    def save(self, out: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a run folder, with its SavedModel, as `train` does when it is given `out`."""
        with claim(out, overwrite) as writer:
            assert writer is not None
            writer.check_unused()
            self.save_to(writer)

    def save_to(self, writer: RunWriter) -> None:
        """Writes the run into a folder that has been claimed for it."""
        folder.write(writer.new, self.predictor, self.record, self.metrics)
        self.path = writer.publish()


def load(path: str | os.PathLike[str] = pretrained.TRANSFORMER, *, truncate: bool = False) -> Run:
    """Opens a run folder, a packaged model, "hf://OWNER/NAME[@REVISION]" or a Hugging Face folder.

    The packaged models are "cross_encoder_en" and the far faster "fast_align_en".
    With `truncate`, the run and its exports cut a text that is too long, and do not refuse it.
    """
    path = folder.locate(path)
    return Run(*folder.read(path, truncate), path)


def as_run(run: Run | str | os.PathLike[str]) -> Run:
    return run if isinstance(run, Run) else load(run)
