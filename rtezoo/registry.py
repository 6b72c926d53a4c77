"""The zoo's catalogue: name -> task, summary, builder and recipe. Listing needs no TensorFlow."""

import functools
import os
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import metadata
from typing import Any

from rtezoo import recipes
from rtezoo.config import Fitting, Options, refuse_unknown
from rtezoo.errors import ConfigError, suggest

TASKS = {
    "entailment": "rtezoo.tasks.classification.task:Classification",
    "ranking": "rtezoo.tasks.ranking.task:Ranking",
}
ENTRY_POINT_GROUP = "rtezoo.models"
VOTE = "vote"  # The model name of a vote's run folder, which no builder may take.
ENSEMBLES = {VOTE: "rtezoo.models.ensembles.vote:Vote"}

Recipe = str | os.PathLike[str]


@dataclass(frozen=True)
class Entry:
    """A registered model."""

    name: str
    task: str
    summary: str
    location: Any  # A `PairModel` subclass, or "module:Class" to import when it is needed.
    defaults: Mapping[str, Any]
    fine_tuning: Mapping[str, Any] = field(default_factory=dict)  # Defaults that differ with init.

    @property
    def builder(self) -> Any:
        is_name = isinstance(self.location, str)
        builder = pkgutil.resolve_name(self.location) if is_name else self.location
        if builder.task != self.task:
            raise ConfigError(f"Register {self.name} with task={builder.task!r}, as its class has.")
        return builder

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Entry":
        return replace(self, defaults={**self.defaults, **defaults})

    def configure(
        self,
        recipe: Recipe | None = None,
        overrides: Mapping[str, Any] | None = None,
        init: bool = False,
    ) -> tuple[Options, Fitting]:
        """Returns the model's options and its training options.

        `overrides` win over `recipe`, which wins over the model's default recipe. With `init`, a
        recipe's `fine_tuning` wins over its `options`.
        """
        values = {**self.defaults, **(self.fine_tuning if init else {})}
        values |= {**(self._read(recipe, init) if recipe else {}), **(overrides or {})}
        model, fitting = self.builder.Options, self.builder.Fitting
        refuse_unknown(values, model.names() + fitting.names(), self.name)
        return model.pick(values), fitting.pick(values)

    def _read(self, recipe: Recipe, init: bool) -> Mapping[str, Any]:
        name = f"paper/{self.name}" if recipe == "paper" else str(recipe).removesuffix(".yaml")
        if recipe in (shared := recipes.shared()):
            options = recipes.packaged(shared[str(recipe)])["options"]
            if options.keys() - {*self.builder.Options.names(), *self.builder.Fitting.names()}:
                raise ConfigError(f"The recipe {recipe} is for the GRU rankers, not {self.name}.")
            return options
        if name != f"paper/{self.name}":
            content = recipes.of_user(recipe)
        elif recipes.is_packaged(name):
            content = recipes.packaged(name)
        else:
            raise ConfigError(f"{self.name} has no paper recipe.")
        return content["options"] | (content["fine_tuning"] if init else {})


def register(
    name: str,
    builder: Any,
    *,
    task: str | None = None,
    summary: str = "",
    options: Mapping[str, Any] | None = None,
) -> None:
    """Adds a model to the zoo.

    Args:
        name: What `build`, `train` and `--model` call it.
        builder: A `rtezoo.models.PairModel` subclass, or "module:Class" to import it lazily.
        task: "entailment" or "ranking". By default the class's or, for a lazy one, the first.
        summary: One line for `rtezoo list`.
        options: Its default recipe: model and training options that differ from the class's.
    """
    task = task or getattr(builder, "task", next(iter(TASKS)))
    _check_task(str(task))
    if name in _entries() or name in ENSEMBLES:
        raise ConfigError(f"The model name {name!r} is taken. Register yours under another.")
    _entries()[name] = Entry(name, str(task), summary, builder, dict(options or {}))


def list_models(task: str | None = None) -> list[str]:
    """Returns the names of all models, or of those for one task."""
    if task is not None:
        _check_task(task)
    _import_plugins()
    return sorted(name for name, entry in _entries().items() if task in (None, entry.task))


def find(name: str) -> Entry:
    """Returns the entry called `name`, or raises with the nearest name."""
    if name not in _entries() and name not in (names := list_models()):
        raise ConfigError(f"There is no model {name!r}. {suggest(str(name), names)}")
    return _entries()[name]


def builder_of(name: str) -> Any:
    """Returns the class of a saved model: a registered one, or one that is made of others."""
    return pkgutil.resolve_name(ENSEMBLES[name]) if name in ENSEMBLES else find(name).builder


def _check_task(task: str) -> None:
    if task not in TASKS:
        raise ConfigError(f"There is no task {task!r}. {suggest(task, TASKS)}")


@functools.cache
def _entries() -> dict[str, Entry]:
    """The catalogue, which starts with one entry per packaged recipe."""
    parts = ("task", "summary", "builder", "options", "fine_tuning")
    found = {name: recipes.packaged(name) for name in recipes.names()}
    return {name: Entry(name, *(recipe[part] for part in parts)) for name, recipe in found.items()}


@functools.cache
def _import_plugins() -> None:
    """Imports the modules that installed packages name; each calls `register`."""
    for point in metadata.entry_points(group=ENTRY_POINT_GROUP):
        point.load()
