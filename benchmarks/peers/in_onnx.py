"""The PyTorch models in ONNX Runtime, with all its graph optimisations."""

import io
import os
import warnings
from typing import Any

import onnxruntime
import torch

from benchmarks.peers import in_torch
from benchmarks.peers.case import Case, Ids, Peer


def peers(case: Case) -> dict[str, Peer]:
    """Packed, its LSTMs are told each sentence's length."""
    found = {}
    for layout in ("packed", "padded"):
        graph = _export(case, layout == "packed")
        found[f"ONNX Runtime, {layout}"] = _peer(graph, parallel_batches=1)
        found[f"ONNX Runtime, {layout}, a batch a core"] = _peer(
            graph, parallel_batches=os.cpu_count() or 1
        )
    return found


def _export(case: Case, packed: bool) -> bytes:
    graph: Any = io.BytesIO()
    axes = {
        name: {0: f"{side}_rows"} if name != side else {0: f"{side}_rows", 1: f"{side}_tokens"}
        for side in ("premise", "hypothesis")
        for name in (side, f"{side}_lengths")
    }
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            in_torch.build(case, packed).eval(),
            tuple(map(torch.from_numpy, case.example.batches[0])),
            graph,
            input_names=list(Ids._fields),
            dynamic_axes=axes,
            dynamo=False,  # This exporter keeps ONNX's fused LSTM, and loops.
        )
    return graph.getvalue()


def _peer(graph: bytes, parallel_batches: int) -> Peer:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1 if parallel_batches > 1 else 0
    session = onnxruntime.InferenceSession(graph, options)
    return Peer(lambda ids: session.run(None, ids._asdict())[0], None, parallel_batches)
