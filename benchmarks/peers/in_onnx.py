"""The PyTorch models in ONNX Runtime, with all its graph optimisations."""

import io
import warnings

import onnxruntime
import torch

from benchmarks.peers import in_torch
from benchmarks.peers.case import Case, Ids, Peer


def peers(case: Case) -> dict[str, Peer]:
    """Packed, its LSTMs and GRUs are told each sentence's length."""
    layouts = ["padded"] if case.name.endswith("hconvnet") else ["packed", "padded"]
    return {f"ONNX Runtime, {layout}": _peer(case, layout == "packed") for layout in layouts}


def _peer(case: Case, packed: bool) -> Peer:
    graph = io.BytesIO()
    axes = {
        name: {0: "pairs"} if name.endswith("lengths") else {0: "pairs", 1: f"{name}_tokens"}
        for name in Ids._fields
    }
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            in_torch.build(case, packed).eval(),
            tuple(map(torch.from_numpy, case.batches[0])),
            graph,  # type: ignore[arg-type]
            input_names=list(Ids._fields),
            dynamic_axes=axes,
            dynamo=False,  # This exporter keeps ONNX's fused LSTM and GRU, and loops.
        )
    onnxruntime.set_default_logger_severity(3)
    session = onnxruntime.InferenceSession(graph.getvalue())
    return Peer(lambda ids: session.run(None, ids._asdict())[0], None)
