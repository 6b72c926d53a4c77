"""Which model a training makes, and from which run, where the user leaves that open."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rtezoo import pretrained, registry, tasks
from rtezoo.errors import ConfigError, DataError
from rtezoo.models import building
from rtezoo.models.transformers.base import TransformerModel
from rtezoo.models.transformers.loading import inherited_options
from rtezoo.models.words import WordModel
from rtezoo.progress import log
from rtezoo.runtime import folder
from rtezoo.runtime.run import Run
from rtezoo.tasks.base import Task
from rtezoo.text.vectors import VectorSource
from rtezoo.training import word_vectors

Init = Run | str | os.PathLike[str] | None

_TRANSFORMER, _FAST = "cross_encoder", "fast_align"
_MULTILINGUAL = "hf://sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Start(NamedTuple):
    """A model of the registry with its options, and any run whose weights it begins with."""

    entry: registry.Entry
    run: Run | None
    options: Any
    fitting: Any

    @property
    def task(self) -> Task:
        return tasks.find(self.entry.task)

    @property
    def faster(self) -> str | None:
        """The model to name to someone who cannot wait for this one."""
        if issubclass(self.entry.builder, TransformerModel):
            return self.task.fast_model
        return None


class Request:
    """What the user has asked for. Mistakes in it are raised before any data is read.

    Attributes:
        likely: The start, unless the data calls for another.
    """

    def __init__(
        self,
        model: str | None,
        init: Init,
        vectors: VectorSource | None,
        recipe: registry.Recipe | None,
        options: Mapping[str, Any],
    ) -> None:
        self.model, self.init, self.vectors = model, init, vectors
        self.recipe, self.options = recipe, options
        if not (init is None or _is_none(init) or isinstance(init, Run)):
            self.init = init = _open(init)
        # Such a checkpoint may be meant for answers or for labelled pairs.
        self._is_open = not model and isinstance(init, Run) and _is_encoder(init)
        try:
            self.likely = self._start(model, init)
        except ConfigError:
            if not self._is_open:
                raise
            self.likely, self._is_open = self._start(_TRANSFORMER, init), False

    def settle(self, read: Callable[[Start], Any]) -> tuple[Start, Any]:
        """Returns the start that suits the training pairs, and those as `read` gives them."""
        start = self.likely
        try:
            examples = read(start)
        except DataError as error:
            if not self._is_open:
                raise
            start = self._start(_TRANSFORMER, start.run)
            try:
                examples = read(start)
            except DataError as second:
                raise DataError(f"As labelled pairs: {second}\nAs answers: {error}") from None
            log.info(f"These are labelled pairs, so the encoder becomes a {_TRANSFORMER}.")
        is_packaged = start.run and start.run.path == pretrained.FOLDER / pretrained.TRANSFORMER
        if is_packaged and not word_vectors.is_english(examples.texts):
            fast = start.faster if self.model is None and self.init is None else None
            log.info(
                f"{pretrained.TRANSFORMER} reads English, and this text is not"
                + (f", so {fast} learns it anew" if fast else "")
                + f". `init={_MULTILINGUAL!r}` would do better."
            )
            start = self._start(fast, None) if fast else start
        return start, examples

    def _start(self, name: str | None, init: Init) -> Start:
        if init is None or _is_none(init):
            is_fast = self.vectors is not None or init is not None
            entry = registry.find(name or (_FAST if is_fast else _TRANSFORMER))
            if init is None and issubclass(entry.builder, TransformerModel):
                return self._start(entry.name, pretrained.FOLDER / pretrained.TRANSFORMER)
            run = None
            if self.vectors is None and issubclass(entry.builder, WordModel):
                entry = entry.with_defaults(word_vectors.WITH_PACKAGED)
        else:
            run = init if isinstance(init, Run) else _open(init)
            entry = _inheriting(name, run)
        if self.vectors is not None:
            building.check_takes_vectors(entry)
        return Start(entry, run, *entry.configure(self.recipe, self.options, init=run is not None))


def _is_none(init: Init) -> bool:
    return isinstance(init, str) and init.lower() == "none"


def _is_encoder(run: Run) -> bool:
    return "checkpoint" in run.record and "embed" in run.predictor.methods


def _open(init: str | os.PathLike[str]) -> Run:
    path = folder.locate(init)
    return Run(*folder.read(path, bare=True), path)


def _inheriting(name: str | None, run: Run) -> registry.Entry:
    """The options of the run to start from take the place of the default recipe's."""
    old, entry = run.model, registry.find(name) if name else None
    if not isinstance(old, WordModel | TransformerModel):
        raise ConfigError(f"`init` needs a neural model's run, and {old.name} is not one.")
    entry = entry or registry.find(old.name)
    if isinstance(old, TransformerModel) and issubclass(entry.builder, TransformerModel):
        return entry.with_defaults(inherited_options(old, entry.name))
    theirs = dataclasses.asdict(old.options)
    if entry.name != old.name:
        if old.name not in getattr(entry.builder, "also_starts_from", ()):
            raise ConfigError(f"`init` is a run of {old.name}, not {name}. Leave `model` out.")
        theirs = {key: value for key, value in theirs.items() if not key.endswith("dropout")}
    return entry.with_defaults(theirs)
