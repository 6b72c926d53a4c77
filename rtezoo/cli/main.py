"""The `rtezoo` command: picks a subcommand, parses its flags and reports users' mistakes."""

import ast
import importlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from absl import flags

import rtezoo
from rtezoo.cli.messages import InFlags
from rtezoo.errors import ConfigError, RtezooError, is_exhaustion, suggest
from rtezoo.progress import log, notices

COMMANDS = (
    "list",
    "train",
    "evaluate",
    "predict",
    "export",
    "vote",
    "label",
    "embed",
    "transfer",
    "explain",
    "compare",
    "serve",
    "patterns",
)
_HELP = {"--help", "-h", "-help", "--helpfull"}


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Runs a command line, without the program's name, and exits."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack a user's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except RtezooError as error:
        sys.exit(f"rtezoo: {error}")
    except KeyboardInterrupt:
        print("rtezoo: interrupted", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        sys.exit(f"rtezoo: {error}")
    except Exception as error:
        if not is_exhaustion(error):
            raise
        sys.exit("rtezoo: out of memory. Try a smaller batch_size or fewer units, with --set.")
    sys.exit(0)


def _run(arguments: list[str]) -> None:
    name, *rest = arguments or ["help"]
    if name == "--version":
        print(f"rtezoo {rtezoo.__version__}")
    elif name in _HELP or (name == "help" and not rest):
        print(_overview())
    elif name == "help":
        _run([rest[0], "--help"])
    else:
        command, values = _command(name), flags.FlagValues()
        command.define(values)
        if _HELP.intersection(rest):
            print(_usage(command, values))
        else:
            _call(command, values, _parse(name, values, rest, getattr(command, "OPERANDS", 0)))


def _call(command: ModuleType, values: flags.FlagValues, operands: list[str]) -> None:
    in_flags = InFlags([*values])
    log.addFilter(in_flags)
    try:
        with notices(verbose=True):
            command.run(values, *operands)
    except RtezooError as error:
        raise RtezooError(in_flags(str(error))) from error
    finally:
        log.removeFilter(in_flags)


def _command(name: str) -> ModuleType:
    if name not in COMMANDS:
        raise ConfigError(f"There is no command {name!r}. {suggest(name, COMMANDS)}")
    return importlib.import_module(f"rtezoo.cli.{name}")


def _parse(name: str, values: flags.FlagValues, arguments: list[str], most: int) -> list[str]:
    """Fills `values`, and returns the arguments that are not flags."""
    try:
        operands = values([name, *arguments])[1:]
    except flags.UnrecognizedFlagError as error:
        nearest = suggest(f"--{error.flagname}", (f"--{flag}" for flag in values))
        raise ConfigError(f"{name} has no flag --{error.flagname}. {nearest}") from None
    except flags.Error as error:
        missing = [f"--{f}" for f in values if values[f].validators and values[f].value is None]
        needs = missing and "must have a value" in str(error)
        problem = f"{name} needs {' and '.join(missing)}" if needs else str(error).rstrip(".")
        raise ConfigError(f"{problem}. See: rtezoo {name} --help") from None
    if len(operands) > most:
        raise ConfigError(
            f"Unexpected argument {operands[most]!r}. Write flags as --name=value, quote a value "
            "that has spaces, and join several files with commas."
        )
    return operands


def _overview() -> str:
    """Reads the commands' docstrings without the wait for their imports."""
    trees = {n: ast.parse(Path(__file__).with_name(f"{n}.py").read_bytes()) for n in COMMANDS}
    lines = [f"  {n:10}{str(ast.get_docstring(tree)).splitlines()[0]}" for n, tree in trees.items()]
    return "\n".join(
        [
            "Train, compare and serve sentence-pair models.\n",
            "Usage: rtezoo COMMAND [--flag=value ...]\n",
            *lines,
            "\nA command's flags: rtezoo COMMAND --help",
            'A first answer:    rtezoo predict --premise="A dog runs." --hypothesis="It sleeps."',
            "A first run:       rtezoo train --out=runs/first",
        ]
    )


def _usage(command: ModuleType, values: flags.FlagValues) -> str:
    lines = [f"{command.__doc__}\nFlags:"]
    for name in values:
        flag = values[name]
        meaning = str(flag.help).split(";\n")[0]  # absl adds a line to repeatable flags.
        meaning += f" Default: {flag.default_unparsed}." if flag.default else ""
        lines.append(flags.text_wrap(meaning, 100, " " * 16, f"  --{name:12}"))
    return "\n".join(lines)
