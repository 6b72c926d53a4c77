"""Fine-tunes a Hugging Face classifier in PyTorch. Each trainer says when each epoch ended."""

import tempfile
import time
from collections.abc import Sequence
from typing import Any

import datasets
import numpy as np
import torch
import transformers
from sentence_transformers import cross_encoder

Rows = Sequence[tuple[str, str, str]]


class SentenceTransformers:
    """Its trainer, with the defaults of all that the comparison does not fix."""

    def train(self, name: str, rows: Rows, epochs: int, batch: int, bfloat16: bool) -> list[float]:
        model, ends = cross_encoder.CrossEncoder(name), [time.perf_counter()]

        class Clock(transformers.TrainerCallback):
            def on_epoch_end(self, *_: Any, **__: Any) -> None:
                ends.append(time.perf_counter())

        first, second, labels = zip(*rows, strict=True)
        ids = [model.config.label2id[label] for label in labels]
        table = datasets.Dataset.from_dict({"first": first, "second": second, "label": ids})
        with tempfile.TemporaryDirectory() as out:
            options = cross_encoder.CrossEncoderTrainingArguments(
                out,
                num_train_epochs=epochs,
                per_device_train_batch_size=batch,
                bf16=bfloat16,
                use_cpu=True,
                save_strategy="no",
                disable_tqdm=True,
            )
            loss = cross_encoder.losses.CrossEntropyLoss(model)
            trainer = cross_encoder.CrossEncoderTrainer
            trainer(model, options, table, loss=loss, callbacks=[Clock()]).train()
        return np.diff(ends).tolist()


class SortedLoop:
    """With rtezoo's savings: batches of like length, fixed pieces, no dropout, fused Adam."""

    def train(self, name: str, rows: Rows, epochs: int, batch: int, bfloat16: bool) -> list[float]:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(name).eval()
        model.get_input_embeddings().requires_grad_(False)
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        optimizer, ends = torch.optim.Adam(weights, 5e-5, fused=True), [time.perf_counter()]
        encoded = [{**tokenizer(a, b), "labels": model.config.label2id[c]} for a, b, c in rows]
        encoded.sort(key=lambda row: len(row["input_ids"]))
        for _ in range(epochs):
            for start in np.random.permutation(range(0, len(rows), batch)):
                inputs = tokenizer.pad(encoded[start : start + batch], return_tensors="pt")
                with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
                    loss = model(**inputs).loss
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()
            ends.append(time.perf_counter())
        return np.diff(ends).tolist()
