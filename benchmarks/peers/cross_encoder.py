"""A Hugging Face cross-encoder in ONNX Runtime, fused and in int8, on batches sorted by length."""

import os
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers
from onnxruntime import quantization
from onnxruntime.transformers import optimizer

from benchmarks.harness.timing import seconds
from benchmarks.peers.case import Pairs

_BATCH = 32
_INPUTS = ("input_ids", "attention_mask")


class CrossEncoder:
    """From raw text to labels, with `parallel_batches` batches side by side."""

    def __init__(self, name: str, work: Path, parallel_batches: int) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.labels = transformers.AutoConfig.from_pretrained(name).id2label
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = max(1, len(os.sched_getaffinity(0)) // parallel_batches)
        self.session = onnxruntime.InferenceSession(_quantized(name, work), options)
        self.pool = ThreadPoolExecutor(parallel_batches)

    def predict(self, pairs: Pairs) -> list[str]:
        ids = self.tokenizer(*map(list, zip(*pairs, strict=True)))["input_ids"]
        order = np.argsort([*map(len, ids)])

        def run(rows: np.ndarray) -> np.ndarray:
            batch = self.tokenizer.pad({"input_ids": [ids[n] for n in rows]}, return_tensors="np")
            return self.session.run(None, {key: batch[key] for key in _INPUTS})[0].argmax(axis=1)

        found = [*self.pool.map(run, np.split(order, range(_BATCH, len(order), _BATCH)))]
        return [self.labels[n] for n in np.concatenate(found)[np.argsort(order)].tolist()]

    def time(self, calls: Sequence[Pairs]) -> float:
        return seconds(lambda: [*map(self.predict, calls)])


def _quantized(name: str, work: Path) -> Path:
    path = work / f"{Path(name).name}.int8.onnx"
    if not path.exists():
        work.mkdir(parents=True, exist_ok=True)
        plain = str(path.with_suffix(".float32"))
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, attn_implementation="eager"
        )
        ones = torch.ones(2, 9, dtype=torch.int64)
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                model.eval(),
                (),
                plain,
                kwargs=dict.fromkeys(_INPUTS, ones) | {"attention_mask": ones.tril(7)},
                input_names=list(_INPUTS),
                dynamic_axes={key: {0: "pairs", 1: "tokens"} for key in _INPUTS},
                dynamo=False,
            )
        optimizer.optimize_model(plain, opt_level=0).save_model_to_file(plain)
        unknown_is_float = {"DefaultTensorType": 1}  # Fused ops hide their types.
        quantization.quantize_dynamic(plain, path, per_channel=True, extra_options=unknown_is_float)
        Path(plain).unlink()
    return path
