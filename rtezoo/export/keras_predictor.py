"""A Keras model as a `Predictor`."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import tensorflow as tf

from rtezoo.errors import ConfigError
from rtezoo.evidence import Evidence
from rtezoo.export import model_files, saved_model
from rtezoo.export.methods import methods_of
from rtezoo.models.base import PairModel
from rtezoo.models.protocols import Explains, HasMembers, HasPatterns
from rtezoo.models.transformers import loading
from rtezoo.ops.devices import check_process, prepare_devices
from rtezoo.runtime.predictor import ModelInfo
from rtezoo.text.subwords.preprocessor import SubwordPreprocessor
from rtezoo.text.tokenizer import as_tensor, refuse_long, refusing_long_text, text_spec
from rtezoo.text.vocabulary import split_words


class KerasPredictor:
    """Traces each method when it is first called. The graphs see later changes of the weights."""

    _model: PairModel | None
    _pickled: Any
    _lock: threading.RLock

    def __init__(self, model: PairModel) -> None:
        self.info = ModelInfo(model.name, model.task, model.labels, model.truncates, model.costs)
        self.methods = tuple(methods_of(model))
        self._start(model, None)

    @classmethod
    def read(cls, path: Path, manifest: Mapping[str, Any], truncate: bool) -> Self:
        prepare_devices()
        return cls(model_files.read(path, manifest, truncate))

    @classmethod
    def from_checkpoint(cls, path: Path, truncate: bool, bare: bool) -> Self:
        prepare_devices()
        return cls(loading.from_checkpoint(path, truncate, bare))

    @property
    def model(self) -> PairModel:
        check_process()
        with self._lock:
            if self._model is None:
                prepare_devices()
                config, weights = self._pickled
                self._model, self._pickled = PairModel.from_config(config), None
                self._model.set_weights(weights)
            return self._model

    def __call__(self, method: str, columns: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
        graph = self._graph(method, len(columns))
        with refusing_long_text():
            outputs = graph(*map(as_tensor, columns))
        return {name: values.numpy() for name, values in outputs.items()}

    def tokenize(self, texts: Sequence[str]) -> Iterator[list[str]]:
        check_process()
        return split_words(texts)

    def count_tokens(self, texts: Sequence[str]) -> np.ndarray:
        counts = [each.count(texts) for each in _subword_preprocessors(self.model)]
        return np.max(counts or [np.array([*map(len, self.tokenize(texts))])], axis=0)

    def check_lengths(self, texts: Iterable[tuple[str, str]]) -> None:
        check_process()
        refuse_long(texts, self.info.truncates)

    def evidence(
        self, first: str, second: str, tokens: Sequence[list[str]], label: int
    ) -> Evidence | None:
        if not isinstance(model := self.model, Explains):
            return None
        batch = self.model.preprocess(as_tensor([first]), as_tensor([second]))
        return model.evidence(batch, tokens, label)

    def patterns(self, top: int) -> dict[str, list[tuple[str, float]]]:
        if not isinstance(model := self.model, HasPatterns):
            raise ConfigError(f"{self.info.name} has no patterns to list. Give a feature_lr run.")
        return model.strongest_patterns(top)

    def export(self, base: Path) -> Path:
        return saved_model.export(self.model, base)

    def write(self, path: Path) -> dict[str, Any]:
        return model_files.write(path, self.model)

    def __getstate__(self) -> tuple[Any, ...]:
        pickled = self._pickled or (self.model.get_config(), self.model.get_weights())
        return self.info, self.methods, pickled

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        """The model is built at its first use: a pool hangs on an error in unpickling a task."""
        self.info, self.methods, pickled = state
        self._start(None, pickled)

    def _start(self, model: PairModel | None, pickled: Any) -> None:
        self._model, self._pickled = model, pickled
        self._graphs: dict[str, Any] = {}
        self._lock = threading.RLock()

    def _graph(self, method: str, columns: int) -> Any:
        check_process()
        with self._lock:
            if method not in self._graphs:
                function = tf.function(methods_of(self.model)[method], autograph=False)
                self._graphs[method] = function.get_concrete_function(*[text_spec()] * columns)
            return self._graphs[method]


def _subword_preprocessors(model: Any) -> Iterator[SubwordPreprocessor]:
    if isinstance(model.preprocessor, SubwordPreprocessor):
        yield model.preprocessor
    for member in model.members if isinstance(model, HasMembers) else ():
        yield from _subword_preprocessors(member)
