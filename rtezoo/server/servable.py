"""A run behind the signatures of its export, to answer `:predict` and to describe itself."""

import functools
from typing import Any

import numpy as np

from rtezoo.runtime.batching import in_batches
from rtezoo.runtime.run import Run
from rtezoo.server.protocol import HTTPError, Query
from rtezoo.server.queueing import Batcher
from rtezoo.tasks.base import Signature

MOST_ROWS = 20_000
_MOST_CHARACTERS = 2**26  # Of a request's pairs, in which a ranked question stands many times.


class Servable:
    """Signatures with the same method share their batches."""

    version = "1"

    def __init__(self, run: Run, max_batch: int, max_queue: int) -> None:
        self.run, self.signatures = run, run.task.signatures_for(run.predictor.methods)
        self._examples, self._batchers = {}, {}
        for method, inputs, *_ in self.signatures.values():
            if method and method not in self._batchers:
                work = functools.partial(in_batches, run.predictor, method, columns=len(inputs))
                self._examples[method] = work([("warm up",) * len(inputs)])
                self._batchers[method] = Batcher(work, max_batch, max_queue)

    def describe(self) -> dict[str, Any]:
        """Returns the signatures as Serving's metadata shows them."""
        return {name: self._definition(name, each) for name, each in self.signatures.items()}

    async def predict(self, query: Query) -> dict[str, np.ndarray]:
        signature = self.signatures[query.signature]
        if signature.method is None:
            return self._named(signature, {})
        columns = [query.columns[name] for name in signature.inputs]
        if signature.shares_first:
            if len(columns[0]) != 1:
                raise HTTPError(
                    f"Expected one {signature.inputs[0]}. Give {query.signature} its inputs in "
                    "columnar form."
                )
            columns[0] = columns[0] * len(columns[1])
        if len({*map(len, columns)}) > 1:
            raise HTTPError(f"Expected equally many texts in {' and '.join(signature.inputs)}.")
        rows = list(zip(*columns, strict=True))
        size = sum(len(text) for row in rows for text in row)
        if len(rows) > MOST_ROWS or size > _MOST_CHARACTERS:
            limits = f"{MOST_ROWS:,} rows and {_MOST_CHARACTERS:,} characters in them"
            raise HTTPError(f"A request may have up to {limits}. Split it.", 413)
        return self._named(signature, await self._batchers[signature.method].submit(rows, size))

    def _named(self, signature: Signature, outputs: Any) -> dict[str, np.ndarray]:
        outputs = {**outputs, "labels": np.array(self.run.labels, object)}
        if "label_id" in outputs:
            outputs["label"] = outputs["labels"][outputs["label_id"]]
        return {name: outputs[name] for name in signature.outputs}

    def _definition(self, name: str, signature: Signature) -> dict[str, Any]:
        inputs = {each: _tensor(f"{name}_{each}", [-1], object) for each in signature.inputs}
        if signature.shares_first:
            inputs[signature.inputs[0]]["tensor_shape"] = {"dim": [], "unknown_rank": True}
        examples = self._named(signature, self._examples.get(signature.method or "", {}))
        outputs = {
            each: _tensor(each, [-1, *array.shape[1:]] if inputs else array.shape, array.dtype)
            for each, array in examples.items()
        }
        method = "tensorflow/serving/predict"
        return {"inputs": inputs, "outputs": outputs, "method_name": method, "defaults": {}}


def _tensor(name: str, shape: Any, dtype: Any) -> dict[str, Any]:
    dimensions = [{"size": str(size), "name": ""} for size in shape]
    return {
        "name": f"{name}:0",
        "dtype": "DT_STRING" if np.dtype(dtype).hasobject else "DT_FLOAT",
        "tensor_shape": {"dim": dimensions, "unknown_rank": False},
    }
