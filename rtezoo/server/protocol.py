"""The JSON of TensorFlow Serving's `:predict`, for signatures whose inputs are all texts."""

import base64
import json
import math
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rtezoo.formats.writers import rounded
from rtezoo.tasks.base import Signature

DEFAULT_SIGNATURE = "serving_default"
MOST_ROWS = 20_000
_MOST_CHARACTERS = 2**26  # Of a request's rows, in which a ranked question stands many times.
_VALUES_A_PIECE = 4096  # No other thread runs while `json` writes them.
_GZIP = b"\x1f\x8b"


class HTTPError(Exception):
    """A refusal, which the client gets as `{"error": message}`."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Query(NamedTuple):
    """A request's rows of text, and how many characters they hold.

    `by_row` tells whether it came as `instances`, and so must be answered as `predictions`.
    """

    signature: Signature
    rows: list[tuple[str, ...]]
    characters: int
    by_row: bool


def parse(body: bytes, signatures: Mapping[str, Signature]) -> Query:
    """Reads a request to one of these signatures."""
    if body.startswith(_GZIP):
        raise HTTPError("The body is gzipped. Send it with the header 'Content-Encoding: gzip'.")
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPError(f"JSON Parse error: {error}") from None
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise HTTPError("Expected a JSON object with either the key 'instances' or 'inputs'.")
    name = request.get("signature_name") or DEFAULT_SIGNATURE
    if not isinstance(name, str) or name not in signatures:
        shown = name[:80] if isinstance(name, str) else _brief(name)
        raise HTTPError(
            f'Serving signature name: "{shown}" not found in signature def. '
            f"Choose from: {', '.join(signatures)}."
        )
    signature, by_row = signatures[name], "instances" in request
    if by_row:
        columns = _from_instances(request["instances"], signature)
    else:
        columns = _from_inputs(request["inputs"], signature)
    if signature.shares_first:
        if len(columns[0]) != 1:
            raise HTTPError(
                f"Expected one {signature.inputs[0]}. Give {name} its inputs in columnar form."
            )
        columns[0] = columns[0] * len(columns[1])
    if len({*map(len, columns)}) > 1:
        raise HTTPError(f"Expected equally many texts in {' and '.join(signature.inputs)}.")
    characters = sum(sum(map(len, column)) for column in columns)
    _check_size(characters, _MOST_CHARACTERS, "characters in its rows")
    return Query(signature, list(zip(*columns, strict=True)), characters, by_row)


def answer(outputs: Mapping[str, np.ndarray], by_row: bool) -> Iterator[bytes]:
    """Yields the JSON in pieces. The only output of a signature goes without its name."""
    yield b'{"predictions": ' if by_row else b'{"outputs": '
    if by_row or len(outputs) == 1:
        yield from _list(outputs)
    else:
        for number, (name, array) in enumerate(outputs.items()):
            yield f"{', ' if number else '{'}{json.dumps(name)}: ".encode()
            yield from _list({name: array})
        yield b"}"
    yield b"}"


def _list(outputs: Mapping[str, np.ndarray]) -> Iterator[bytes]:
    """Yields a list of the rows of one output, or of objects that hold a row of each."""
    width = sum(math.prod(array.shape[1:]) for array in outputs.values())
    step = max(1, _VALUES_A_PIECE // width)
    yield b"["
    for start in range(0, min(map(len, outputs.values())), step):
        columns = [_plain(array[start : start + step]) for array in outputs.values()]
        rows = columns[0]
        if len(columns) > 1:
            rows = [dict(zip(outputs, row, strict=True)) for row in zip(*columns, strict=True)]
        yield f"{', ' if start else ''}{json.dumps(rows)[1:-1]}".encode()
    yield b"]"


def _from_inputs(inputs: Any, signature: Signature) -> list[list[str]]:
    given = _named(inputs, names := signature.inputs, "'inputs'")
    if signature.shares_first and not isinstance(given[names[0]], list):
        given = {**given, names[0]: [given[names[0]]]}
    return [_texts(given[name], name) for name in names]


def _from_instances(instances: Any, signature: Signature) -> list[list[str]]:
    if not isinstance(instances, list) or not instances:
        raise HTTPError("Expected 'instances' to be a list with at least one value.")
    _check_size(len(instances), MOST_ROWS, "rows")
    rows = [_named(row, signature.inputs, f"instance {n}") for n, row in enumerate(instances)]
    return [[_text(row[name], name) for row in rows] for name in signature.inputs]


def _check_size(count: int, most: int, what: str) -> None:
    if count > most:
        raise HTTPError(f"A request may have {most:,} {what}, but has {count:,}. Split it.", 413)


def _named(value: Any, names: Sequence[str], where: str) -> Mapping[str, Any]:
    if len(names) == 1 and (not isinstance(value, dict) or value.keys() == {"b64"}):
        return {names[0]: value}
    if not isinstance(value, dict) or value.keys() != {*names}:
        got = list(value) if isinstance(value, dict) else value
        raise HTTPError(f"Expected {where} to have the keys {list(names)}, but got {_brief(got)}.")
    return value


def _texts(value: Any, name: str) -> list[str]:
    if not isinstance(value, list):
        raise HTTPError(f"Expected {name!r} to be a list of strings, but got {_brief(value)}.")
    _check_size(len(value), MOST_ROWS, "rows")
    return [_text(each, name) for each in value]


def _text(value: Any, name: str) -> str:
    if isinstance(value, str):
        return value
    try:
        return base64.b64decode(value["b64"], validate=True).decode(errors="replace")
    except (TypeError, KeyError, ValueError):
        raise HTTPError(f"Expected {name!r} to hold strings, but got {_brief(value)}.") from None


def _brief(value: Any) -> str:
    """Shows a value without going through all of it."""
    return reprlib.repr(value)[:80]


def _plain(array: np.ndarray) -> list[Any]:
    return array.tolist() if array.dtype == object else rounded(array)
