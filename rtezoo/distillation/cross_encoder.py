"""A teacher of an architecture that the zoo lacks, on PyTorch. It needs the `teacher` extra."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers

from rtezoo import tasks
from rtezoo.data.layouts import Pair
from rtezoo.data.tables import Row
from rtezoo.errors import ConfigError, DataError
from rtezoo.hub import files as hub
from rtezoo.runtime.run import ColumnNames

MOST_TOKENS = 512  # Of a pair.
_PAIRS_AT_ONCE = 4096
_BATCH_TOKENS = 1024  # For each thread. Larger batches fall out of a core's cache.


class CrossEncoder:
    """A sequence classifier from the Hub or a folder. With one output it is a ranker."""

    def __init__(self, name: str, bfloat16: bool = False, truncates: bool = False) -> None:
        self.truncates = truncates
        transformers.logging.disable_progress_bar()
        name, revision = hub.repository(name) if hub.is_address(name) else (name, None)
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, revision=revision, trust_remote_code=False, split_special_tokens=True
            )
            model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
                name,
                revision=revision,
                dtype=torch.bfloat16 if bfloat16 else torch.float32,
                trust_remote_code=False,
                output_loading_info=True,
            )
        except (OSError, ValueError) as error:
            raise ConfigError(
                f"{name} is not a run, and cannot be loaded as a Hugging Face model: "
                f"{str(error).splitlines()[0]}"
            ) from error
        if len(self.tokenizer) < model.config.vocab_size // 2:  # transformers makes an empty one.
            raise ConfigError(
                f"{name} lacks its tokenizer's files, so every word would be unknown. Put them "
                "there, as `tokenizer.save_pretrained` does."
            )
        if loading["missing_keys"]:
            raise ConfigError(
                f"{name} has no trained classifier, so its answers would be random. Give a "
                "cross-encoder, such as cross-encoder/nli-deberta-v3-xsmall."
            )
        if model.config.problem_type == "multi_label_classification":
            raise ConfigError(
                f"{name} gives several labels to a pair, and a teacher must give one."
            )
        self.most_tokens = min(MOST_TOKENS, self.tokenizer.model_max_length)
        self.model = model.eval().to("cuda" if torch.cuda.is_available() else "cpu")
        names = [model.config.id2label[n] for n in range(model.config.num_labels)]
        self.labels = tuple(names) if len(names) > 1 else ()
        self.task = tasks.find("entailment" if self.labels else "ranking")
        *_, kernel, bias = (each.detach().float().cpu().numpy() for each in model.parameters())
        self.identity = hashlib.sha256(kernel.tobytes() + bias.tobytes()).hexdigest()

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Returns the probabilities, `(pairs, labels)`, or a ranker's scores, `(pairs, 1)`."""
        tokens = self._tokenize(pairs, self.most_tokens)
        logits = torch.empty(len(pairs), len(self.labels) or 1)
        with torch.inference_mode():
            for rows in _by_length([*map(len, tokens["input_ids"])]):
                chosen = {name: [values[n] for n in rows] for name, values in tokens.items()}
                batch = self.tokenizer.pad(chosen, return_tensors="pt").to(self.model.device)
                logits[rows] = self.model(**batch).logits.float().cpu()
        return (logits.softmax(dim=1) if self.labels else logits).numpy()

    def columns(self, given: ColumnNames) -> ColumnNames:
        return given

    def fits(self, pairs: Sequence[Pair]) -> Iterator[bool]:
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            tokens = self._tokenize(pairs[start : start + _PAIRS_AT_ONCE], self.most_tokens + 1)
            yield from (self.truncates or len(ids) <= self.most_tokens for ids in tokens.input_ids)

    def check_lengths(self, rows: Sequence[Row]) -> None:
        for row, fits in zip(rows, self.fits([row.pair for row in rows]), strict=True):
            if not fits:
                raise DataError(
                    f"{row.where}: the pair is longer than the {self.most_tokens} tokens that the "
                    "teacher reads. Shorten it, or let the teacher cut it with `truncate=True`."
                )

    def _tokenize(self, pairs: Sequence[Pair], most: int) -> Any:
        firsts, seconds = zip(*pairs, strict=True)
        return self.tokenizer(list(firsts), list(seconds), truncation=True, max_length=most)


def _by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Yields batches of pairs of about one length."""
    room = _BATCH_TOKENS * (16 if torch.cuda.is_available() else torch.get_num_threads())
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    while order:
        count = max(1, room // lengths[order[0]])
        yield order[:count]
        del order[:count]
