"""A SavedModel, loaded to answer `:predict` and to describe itself."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import json_format, message
from tensorflow.core.protobuf import saved_model_pb2

from rtezoo.errors import RunError
from rtezoo.runtime.batching import apply_in_batches
from rtezoo.server.protocol import DEFAULT_SIGNATURE, HTTPError, Query
from rtezoo.server.queueing import Batcher

MOST_ROWS = 20_000
_MOST_CHARACTERS = 2**26  # Of a request's pairs, in which a ranked question stands many times.


class Servable:
    """One version of an export. Its signatures share nothing but the weights."""

    def __init__(self, path: Path, max_batch: int, max_queue: int) -> None:
        try:
            self._loaded = tf.saved_model.load(str(path))
            proto = saved_model_pb2.SavedModel.FromString((path / "saved_model.pb").read_bytes())
        except (OSError, ValueError, IndexError, message.Error, tf.errors.OpError) as error:
            raise RunError(f"{path}: the SavedModel is damaged or incomplete: {error}") from error
        self.version, self._definitions = path.name, proto.meta_graphs[0].signature_def
        functions = self._loaded.signatures
        self.inputs = {name: sorted(self._definitions[name].inputs) for name in functions}
        self._batchers = {}
        for name in self.inputs.keys() - {"rank", "labels"}:
            work = self._work(name)
            work([("warm up",) * len(self.inputs[name])])
            self._batchers[name] = Batcher(work, max_batch, max_queue)

    def describe(self) -> dict[str, Any]:
        """Returns the signatures as Serving's metadata shows them."""
        spelling = {
            "preserving_proto_field_name": True,
            "always_print_fields_with_no_presence": True,
        }
        return {n: json_format.MessageToDict(d, **spelling) for n, d in self._definitions.items()}

    async def predict(self, query: Query) -> dict[str, np.ndarray]:
        name, columns, _ = query
        if name == "labels":
            return {"labels": self._loaded.signatures[name]()["labels"].numpy()}
        if name == "rank":  # It gives the scores of the pairs, so it can join their batches.
            question, candidates = columns["question"], columns["candidates"]
            if len(question) != 1:
                raise HTTPError("Expected one question. Give `rank` its inputs in columnar form.")
            name = DEFAULT_SIGNATURE
            columns = {"answer": candidates, "question": question * len(candidates)}
        if len({*map(len, columns.values())}) > 1:
            raise HTTPError(f"Expected equally many texts in {' and '.join(columns)}.")
        rows = list(zip(*(columns[field] for field in self.inputs[name]), strict=True))
        size = sum(len(text) for row in rows for text in row)
        if len(rows) > MOST_ROWS or size > _MOST_CHARACTERS:
            limits = f"{MOST_ROWS:,} rows and {_MOST_CHARACTERS:,} characters in them"
            raise HTTPError(f"A request may have up to {limits}. Split it.", 413)
        results = await self._batchers[name].submit(rows, size)
        return dict(zip(sorted(self._definitions[name].outputs), results, strict=True))

    def _work(self, name: str) -> Any:
        function, inputs = self._loaded.signatures[name], self.inputs[name]

        def call(*columns: tf.Tensor) -> list[tf.Tensor]:
            outputs = function(**dict(zip(inputs, columns, strict=True)))
            return [outputs[key] for key in sorted(outputs)]

        return lambda rows: apply_in_batches(call, rows, len(inputs))
