"""A run behind the signatures of its export, to answer `:predict` and to describe itself."""

from typing import Any

import numpy as np

from rtezoo.runtime.batching import in_batches
from rtezoo.runtime.run import Run
from rtezoo.server.protocol import Query
from rtezoo.server.scheduling import Scheduler
from rtezoo.tasks.base import Signature

_ROW_BYTES = 200  # What Python takes for a row, beyond its characters.


class Servable:
    """Signatures with the same method share their batches."""

    version = "1"

    def __init__(self, run: Run, scheduler: Scheduler) -> None:
        self.run, self.signatures = run, run.task.signatures_for(run.predictor.methods)
        self.scheduler = scheduler
        self._examples: dict[str | None, dict[str, np.ndarray]] = {None: {}}
        for method, inputs, *_ in self.signatures.values():
            if method and method not in self._examples:
                row = ("warm up",) * len(inputs)
                self._examples[method] = in_batches(run.predictor, method, [row], len(row))

    def describe(self) -> dict[str, Any]:
        """Returns the signatures as Serving's metadata shows them."""
        return {name: self._definition(name, each) for name, each in self.signatures.items()}

    def size(self, query: Query) -> int:
        """Returns about the bytes that a request's texts and results take."""
        results = sum(array.nbytes for array in self._examples[query.signature.method].values())
        return query.characters + len(query.rows) * (_ROW_BYTES + results)

    async def predict(self, query: Query) -> dict[str, np.ndarray]:
        method = query.signature.method
        if method and query.rows:
            return self._named(query.signature, await self.scheduler.submit(method, query.rows))
        no_rows = {name: array[:0] for name, array in self._examples[method].items()}
        return self._named(query.signature, no_rows)

    def _named(self, signature: Signature, outputs: Any) -> dict[str, np.ndarray]:
        outputs = {**outputs, "labels": np.array(self.run.labels, object)}
        if "label_id" in outputs:
            outputs["label"] = outputs["labels"][outputs["label_id"]]
        return {name: outputs[name] for name in signature.outputs}

    def _definition(self, name: str, signature: Signature) -> dict[str, Any]:
        inputs = {each: _tensor(f"{name}_{each}", [-1], object) for each in signature.inputs}
        if signature.shares_first:
            inputs[signature.inputs[0]]["tensor_shape"] = {"dim": [], "unknown_rank": True}
        examples = self._named(signature, self._examples[signature.method])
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
