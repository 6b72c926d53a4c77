"""Recipes: YAML files of options, from `zoo_configs/` or from the user."""

import functools
import os
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from rtezoo.config import refuse_unknown
from rtezoo.errors import ConfigError

_FOLDER = resources.files("zoo_configs")
_SECTIONS = ("options", "fine_tuning")


def names(folder: str = "") -> list[str]:
    """Lists the packaged recipes in a folder. Those at the top are the models' defaults."""
    files = (file.name for file in (_FOLDER / folder).iterdir())
    return sorted(name.removesuffix(".yaml") for name in files if name.endswith(".yaml"))


def shared() -> dict[str, str]:
    """The GRU rankers' recipes for each data set: what `--config` calls them, and their files."""
    return {
        f"{kind}{name}": f"{kind}ranking/{name}"
        for kind in ("", "paper/")
        for name in names(f"{kind}ranking")
    }


def is_packaged(name: str) -> bool:
    return (_FOLDER / f"{name}.yaml").is_file()


@functools.cache
def packaged(name: str) -> dict[str, Any]:
    """Reads `zoo_configs/NAME.yaml`. Callers share the result, so they must not change it."""
    return _resolved(yaml.safe_load((_FOLDER / f"{name}.yaml").read_bytes()), name)


def of_user(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Reads a file in the form of the packaged ones."""
    try:
        content = yaml.safe_load(Path(path).expanduser().read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise ConfigError(
            f"Cannot read the recipe {path}: {error}\nGive a YAML file, 'paper' or, for a GRU "
            f"ranker, one of: {', '.join(shared())}."
        ) from error
    return _resolved(content, str(path))


def _resolved(recipe: Any, where: str) -> dict[str, Any]:
    """Returns the recipe with both sections, each over that of the packaged recipe `base`."""
    if not isinstance(recipe, dict) or not recipe.keys() & {"base", *_SECTIONS}:
        raise ConfigError(f"{where}: expected 'options:', then indented 'name: value' lines.")
    refuse_unknown(
        recipe, ["task", "summary", "builder", "base", *_SECTIONS], f"The top of {where}"
    )
    if "base" in recipe and not is_packaged(recipe["base"]):
        raise ConfigError(f"{where}: its base, {recipe['base']!r}, is no recipe in zoo_configs.")
    base = packaged(recipe["base"]) if "base" in recipe else {}
    for section in _SECTIONS:
        if not isinstance(own := recipe.get(section) or {}, dict):
            raise ConfigError(f"{where}: expected indented 'name: value' lines under {section}.")
        recipe[section] = base.get(section, {}) | own
    return recipe
