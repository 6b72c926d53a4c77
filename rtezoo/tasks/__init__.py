"""All that differs between kinds of problem. Each task is a folder, named in `registry.TASKS`."""

import functools
import pkgutil

from rtezoo import registry
from rtezoo.tasks.base import Task


@functools.cache
def find(name: str) -> Task:
    return pkgutil.resolve_name(registry.TASKS[name])()


def every() -> list[Task]:
    return [*map(find, registry.TASKS)]
