"""The JSON of TensorFlow Serving's `:predict`, for signatures whose inputs are all texts."""

import base64
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rtezoo.formats.writers import rounded
from rtezoo.tasks.base import Signature

DEFAULT_SIGNATURE = "serving_default"


class HTTPError(Exception):
    """A refusal, which the client gets as `{"error": message}`."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Query(NamedTuple):
    """`by_row` tells whether it came as `instances`, and so must be answered as `predictions`."""

    signature: str
    columns: dict[str, list[str]]
    by_row: bool


def parse(body: bytes, signatures: Mapping[str, Signature]) -> Query:
    """Reads a request to one of these signatures."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPError(f"JSON Parse error: {error}") from None
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise HTTPError("Expected a JSON object with either the key 'instances' or 'inputs'.")
    signature = request.get("signature_name") or DEFAULT_SIGNATURE
    if not isinstance(signature, str) or signature not in signatures:
        raise HTTPError(
            f'Serving signature name: "{signature}" not found in signature def. '
            f"Choose from: {', '.join(signatures)}."
        )
    names = signatures[signature].inputs
    if "inputs" in request:
        given = _named(request["inputs"], names, "'inputs'")
        if signatures[signature].shares_first and not isinstance(given[names[0]], list):
            given = {**given, names[0]: [given[names[0]]]}
        columns = {name: _texts(given[name], name) for name in names}
        return Query(signature, columns, by_row=False)
    if not isinstance(request["instances"], list) or not request["instances"]:
        raise HTTPError("Expected 'instances' to be a list with at least one value.")
    rows = [_named(row, names, f"instance {n}") for n, row in enumerate(request["instances"])]
    return Query(signature, {n: [_text(row[n], n) for row in rows] for n in names}, by_row=True)


def answer(outputs: Mapping[str, np.ndarray], by_row: bool) -> bytes:
    """The only output of a signature goes without its name."""
    values = {name: _plain(array) for name, array in outputs.items()}
    content: Any = values
    if len(values) == 1:
        (content,) = values.values()
    elif by_row:
        content = [
            dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)
        ]
    return json.dumps({"predictions" if by_row else "outputs": content}).encode()


def _named(value: Any, names: Sequence[str], where: str) -> Mapping[str, Any]:
    if len(names) == 1 and (not isinstance(value, dict) or value.keys() == {"b64"}):
        return {names[0]: value}
    if not isinstance(value, dict) or value.keys() != {*names}:
        got = list(value) if isinstance(value, dict) else value
        raise HTTPError(f"Expected {where} to have the keys {list(names)}, but got {got!r:.80}.")
    return value


def _texts(value: Any, name: str) -> list[str]:
    if not isinstance(value, list):
        raise HTTPError(f"Expected {name!r} to be a list of strings, but got {value!r:.80}.")
    return [_text(each, name) for each in value]


def _text(value: Any, name: str) -> str:
    if isinstance(value, str):
        return value
    try:
        return base64.b64decode(value["b64"], validate=True).decode(errors="replace")
    except (TypeError, KeyError, ValueError):
        raise HTTPError(f"Expected {name!r} to hold strings, but got {value!r:.80}.") from None


def _plain(array: np.ndarray) -> list[Any]:
    return array.tolist() if array.dtype == object else rounded(array)
