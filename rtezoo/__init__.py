"""Sentence-pair models for Keras 3: build, train, combine and export them.

    rtezoo.load("cross_encoder_en").predict([("A dog sleeps.", "A dog runs.")])
    run = rtezoo.train(train="pairs.csv", out="runs/a")
    run.predict([("A dog sleeps.", "An animal rests.")])

TensorFlow is imported only when a name that needs it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

from rtezoo.errors import ConfigError, DataError, RtezooError, RunError
from rtezoo.registry import list_models, register

if TYPE_CHECKING:
    from rtezoo.analysis.comparison import compare
    from rtezoo.analysis.drawing import draw
    from rtezoo.analysis.transfer.suite import transfer
    from rtezoo.distillation.labelling import label
    from rtezoo.models.building import build
    from rtezoo.runtime.embedder import Embedder
    from rtezoo.runtime.run import Run, load
    from rtezoo.training.pipeline import train
    from rtezoo.training.voting import vote

__version__ = "0.1.0"
__all__ = [
    "ConfigError",
    "DataError",
    "Embedder",
    "RtezooError",
    "Run",
    "RunError",
    "build",
    "compare",
    "draw",
    "label",
    "list_models",
    "load",
    "register",
    "train",
    "transfer",
    "vote",
]

_HOMES = {
    "build": "rtezoo.models.building",
    "Run": "rtezoo.runtime.run",
    "load": "rtezoo.runtime.run",
    "train": "rtezoo.training.pipeline",
    "label": "rtezoo.distillation.labelling",
    "compare": "rtezoo.analysis.comparison",
    "draw": "rtezoo.analysis.drawing",
    "transfer": "rtezoo.analysis.transfer.suite",
    "Embedder": "rtezoo.runtime.embedder",
    "vote": "rtezoo.training.voting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rtezoo' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
