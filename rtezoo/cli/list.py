"""List the models, or one model's options.

Usage: rtezoo list [NAME] [--json]
"""

import json

from absl import flags

from rtezoo import registry
from rtezoo.cli import common
from rtezoo.cli.startup import start_tensorflow
from rtezoo.cli.tables import print_table

OPERANDS = 1


def define(values: flags.FlagValues) -> None:
    common.define_json(values)


def run(values: flags.FlagValues, name: str | None = None) -> None:
    if name is not None:
        _print_options(registry.find(name), values.json)
        return
    models = [_describe(registry.find(name)) for name in registry.list_models()]
    if values.json:
        print(json.dumps(models))
    else:
        print_table(["name", "task", "summary"], ([*model.values()] for model in models))


def _describe(entry: registry.Entry) -> dict[str, str]:
    return {"name": entry.name, "task": entry.task, "summary": entry.summary}


def _print_options(entry: registry.Entry, as_json: bool) -> None:
    start_tensorflow()
    options = [option for part in entry.configure() for option in part.describe()]
    if as_json:
        print(json.dumps([{**_describe(entry), "options": options}]))
        return
    print(f"{entry.name}: {entry.summary}\nChange an option with --set=NAME=VALUE.\n")
    rows = []
    for option in options:
        choices = f" One of: {', '.join(option['choices'])}." if option["choices"] else ""
        if option["name"] in entry.fine_tuning:
            choices += f" In fine-tuning: {str(entry.fine_tuning[option['name']]).lower()}."
        rows.append([option["name"], str(option["default"]).lower(), option["meaning"] + choices])
    print_table(["option", "default", "meaning"], rows)
