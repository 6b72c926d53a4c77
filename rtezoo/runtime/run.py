"""A trained model, ready to predict, evaluate and export."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from rtezoo import threads
from rtezoo.data.columns import Columns
from rtezoo.data.examples import Examples
from rtezoo.data.layouts import Layout, Pair
from rtezoo.data.tables import Source, read_rows
from rtezoo.errors import ConfigError, DataError
from rtezoo.export.saved_model import export
from rtezoo.models.base import PairModel
from rtezoo.runtime import folder
from rtezoo.runtime.batching import apply_in_batches
from rtezoo.runtime.explanations import Explanation, explain
from rtezoo.runtime.run_writer import Destination, claim
from rtezoo.tasks import TASKS
from rtezoo.text.tokenizer import refuse_long, text_spec

_ROWS = (tuple, list, np.ndarray)


class Ranked(NamedTuple):
    """A candidate, with its place in the list that was given."""

    index: int  # type: ignore[assignment]
    score: float
    text: str


class Run:
    """A trained model.

    Attributes:
        model: The `keras.Model`.
        record: How it was trained: its training options and its data's fingerprints.
        metrics: Its scores on dev and test, and the history of its training.
        path: Its folder, or None if it was not saved.
    """

    def __init__(
        self,
        model: PairModel,
        record: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
        path: Path | None = None,
    ) -> None:
        self.model, self.path = model, path
        self.record, self.metrics = dict(record or {}), dict(metrics or {})
        texts = text_spec()
        self._decide = _traced(
            lambda *columns: model.decide(dict(zip(model.fields, columns, strict=True))),
            texts,
            texts,
        )
        self._embed = _traced(lambda column: [model.embed(column)], texts)
        self._attend = _traced(
            lambda *columns: list(model.read(model.preprocess(*columns)).attention), texts, texts
        )
        self._layout = TASKS[model.task].LAYOUT

    def __repr__(self) -> str:
        return f"<Run {self.model.name} labels={self.labels} path={self.path}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.model.labels

    def predict_proba(self, pairs: Iterable[Pair]) -> np.ndarray:
        """Returns each label's probability for each pair, `(pairs, len(labels))`."""
        if self.model.task == "ranking":
            raise ConfigError(f"{self.model.name} gives scores. Use `rank` or `predict`.")
        return self.decide(pairs)[0]

    def predict(self, pairs: Iterable[Pair]) -> list[Any]:
        """Returns the label of each pair or, from a ranker, its score."""
        outputs = self.decide(pairs)[-1].tolist()
        return outputs if self.model.task == "ranking" else [self.labels[n] for n in outputs]

    def decide(self, pairs: Iterable[Pair]) -> list[np.ndarray]:
        """Returns, from one pass, the probabilities and label numbers, or a ranker's scores."""
        return apply_in_batches(self._decide(), _pairs(pairs, self._layout), 2)

    def rank(self, question: str, candidates: Iterable[str]) -> list[Ranked]:
        """Returns a ranker's candidates, best first. Equal ones keep their order."""
        if self.model.task != "ranking":
            raise ConfigError(f"{self.model.name} labels pairs. Train a ranker to rank answers.")
        if isinstance(candidates, str):
            raise DataError("Expected a list of candidates, but got one. Put it in a list.")
        texts = list(candidates)
        scores = self.predict((question, text) for text in texts)
        ranked = map(Ranked, range(len(texts)), scores, texts)
        return sorted(ranked, key=lambda candidate: -candidate.score)

    def explain(self, first: str, second: str) -> Explanation:
        """Returns the prediction for one pair, and what it rests on. `rtezoo.draw` shows it."""
        return explain(self.model, self.decide, first, second)

    def attention(self, pairs: Iterable[Pair]) -> list[np.ndarray]:
        """Returns, for each question and answer, a ranker's weight on each token of the answer."""
        self.model.check_attends()
        weights, lengths = apply_in_batches(self._attend(), _pairs(pairs, self._layout), 2)
        return np.split(weights, np.cumsum(lengths))[:-1]

    def embed(self, sentences: Iterable[str]) -> np.ndarray:
        """Returns one vector per sentence, if the model encodes each sentence by itself."""
        self.model.check_embeds()
        if isinstance(sentences, str):
            raise DataError("Expected a list of sentences, but got one. Put it in a list.")
        if hasattr(sentences, "columns"):
            raise DataError("Expected a list of sentences, but got a table. Give one column.")
        return apply_in_batches(self._embed(), ((sentence,) for sentence in sentences), 1)[0]

    def evaluate(
        self,
        data: Source | Examples,
        *,
        columns: Mapping[str, str] | None = None,
        label_map: Mapping[Any, Any] | None = None,
        code_page: str | None = None,
        questions: str = "answerable",
        label: str | None = None,
        precision: float | None = None,
    ) -> dict[str, Any]:
        """Scores labelled pairs: a file, a list of files, a data frame or rows.

        A ranker is scored on the `questions` that are "answerable", on the "clean" ones, which
        have a wrong answer too, or on "all", of which an unanswerable one scores 0. A `label` and a
        wanted `precision` add `operating_point`: the `threshold` that gives it, and the `recall`.

        Returns:
            `examples`, `skipped`, `accuracy`, `macro_f1`, `calibration_error`, `classes`
            (precision, recall and F1 by label) and `confusion` (true labels down, predicted ones
            across). For a ranker, after the first two: `policy`, `questions`, `left_out`, `map`,
            `mrr`, `p_at_1` and `baselines`.
        """
        task = TASKS[self.model.task]
        reading = {"columns": columns, "label_map": label_map, "code_page": code_page}
        examples = data if isinstance(data, Examples) else task.read(data, "test", **reading)
        asked: dict[str, Any] = {"questions": questions, "label": label, "precision": precision}
        self.check_lengths(examples.long_texts.items())
        return task.score(self.decide, task.for_scoring(examples, self.labels), **asked)

    def check_lengths(self, texts: Iterable[tuple[str, str]]) -> None:
        """Refuses the first text that is too long for this run, given each with where it stands."""
        refuse_long(texts, self.model.truncates)

    def patterns(self, top: int = 10) -> dict[str, list[tuple[str, float]]]:
        """Returns each label's strongest patterns in a `feature_lr` run, with their weights."""
        return self.model.strongest_patterns(top)

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Writes a SavedModel as the next numbered version under `path`; returns its folder."""
        return export(self.model, Path(path).expanduser())

    def save(self, out: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a run folder, with its SavedModel, as `train` does when it is given `out`."""
        with claim(out, overwrite) as destination:
            assert destination is not None
            destination.check_unused()
            self.save_to(destination)

    def save_to(self, destination: Destination) -> None:
        """Writes the run into a folder that has been claimed for it."""
        folder.write(destination.new, self.model, self.record, self.metrics)
        self.path = destination.publish()


def load(path: str | os.PathLike[str], *, truncate: bool = False) -> Run:
    """Opens the run folder that `train` or `vote` wrote, or the packaged model "fast_align_en".

    With `truncate`, the run and its exports cut a text that is too long, and do not refuse it.
    """
    threads.prepare_devices()
    path = folder.locate(path)
    return Run(*folder.read(path, truncate), path)


def as_run(run: Run | str | os.PathLike[str]) -> Run:
    return run if isinstance(run, Run) else load(run)


def _traced(function: Callable[..., Any], *signature: tf.TensorSpec) -> Any:
    """Returns a function that traces `function` when it is first called, and returns the graph."""
    return functools.cache(
        lambda: tf.function(function, autograph=False).get_concrete_function(*signature)
    )


def _pairs(rows: Any, layout: Layout) -> Iterator[Pair]:
    """A frame's columns are found by name or, if it has just two with other names, by place."""
    if hasattr(rows, "itertuples"):
        names = [*map(str, rows.columns)]
        if len(names) == 2 and not Columns(layout=layout).is_header(names):
            rows = rows.itertuples(index=False)
        else:
            rows = (row.pair for row in read_rows(rows, labelled=False, layout=layout))
    for row in rows:
        if not (isinstance(row, _ROWS) and len(row) == 2):
            wanted = ", ".join(layout.texts)
            raise DataError(f"Expected a list of ({wanted}) pairs, but it holds {row!r:.80}.")
        yield row[0], row[1]
