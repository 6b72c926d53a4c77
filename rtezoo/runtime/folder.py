"""The run folder: everything that a trained model needs, movable, with nothing pickled."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rtezoo import pretrained
from rtezoo.errors import RtezooError, RunError
from rtezoo.formats.files import local_path
from rtezoo.hub import files as hub
from rtezoo.hub.settings import read_settings
from rtezoo.runtime.predictor import ModelPredictor, Predictor, keras_predictor

FORMAT = 1
MANIFEST, METRICS, VOCABULARY = "rtezoo.json", "metrics.json", "vocabulary.json"
TOKENIZER = "tokenizer.json.gz"
WEIGHTS, COMPACT_WEIGHTS = "model.weights.h5", "model.weights.npz"
MEMBERS, SAVED_MODEL, LOGS, STAGE = "members", "saved_model", "logs", "rtezoo.unfinished"
EXPORT = f"{SAVED_MODEL}/1"
PARTS = (WEIGHTS, COMPACT_WEIGHTS, VOCABULARY, TOKENIZER, METRICS, MEMBERS, SAVED_MODEL, LOGS)

_OWN_FILES = (
    MANIFEST,
    WEIGHTS,
    COMPACT_WEIGHTS,
    VOCABULARY,
    TOKENIZER,
    METRICS,
    f"{LOGS}/events.out.tfevents.*.v2",
    f"{EXPORT}/saved_model.pb",
    f"{EXPORT}/fingerprint.pb",
    f"{EXPORT}/variables/variables.*",
    f"{EXPORT}/assets.extra/tf_serving_warmup_requests",
)


def locate(name: str | os.PathLike[str]) -> Path:
    """Returns the folder that `name` stands for. A run of the user's wins over a packaged one."""
    if hub.is_address(name):
        read_settings(hub.download(name, settings_only=True))  # Any refusal comes before the wait.
        return hub.download(name)
    path = local_path(name)
    is_packaged = str(path) in pretrained.NAMES and not (path / MANIFEST).is_file()
    return pretrained.FOLDER / path if is_packaged else path


def is_run(path: Path) -> bool:
    """Whether the folder holds a run, finished or not."""
    return (path / MANIFEST).is_file() or (path / STAGE).exists()


def own_files(path: Path) -> Iterator[Path]:
    """Yields the files of the run at `path`, its manifest first. All others are the user's."""
    for pattern in _OWN_FILES:
        yield from sorted(path.glob(pattern))
    for member in sorted(path.glob(f"{MEMBERS}/[0-9]*/")):
        yield from own_files(member)


def write(
    path: Path, predictor: ModelPredictor, record: Mapping[str, Any], metrics: Mapping[str, Any]
) -> None:
    """Writes a run, with its SavedModel, into the folder `path`."""
    write_manifest(path, predictor.write(path), record)
    write_json(path / METRICS, metrics)
    predictor.export(path / SAVED_MODEL)


def read(
    path: Path, truncate: bool = False, bare: bool = False
) -> tuple[Predictor, dict[str, Any], dict[str, Any]]:
    """Returns a run folder's predictor, the record of its training, and its metrics.

    The folder may be a Hugging Face checkpoint and, with `bare`, one that has no task.
    """
    if not is_run(path) and hub.is_checkpoint(path):
        try:
            predictor = keras_predictor().from_checkpoint(path, truncate, bare)
        except (json.JSONDecodeError, KeyError, TypeError) as error:
            raise RunError(f"{path}: the checkpoint is damaged or incomplete: {error}") from error
        return predictor, {"checkpoint": hub.origin(path)}, {}
    if not (path / MANIFEST).is_file():
        if (path / STAGE).exists():
            raise RunError(f"{path} is not finished. Wait for its training, or repeat the command.")
        found = f"it holds no {MANIFEST}" if path.exists() else "there is no such folder"
        raise RunError(
            f"{path} is not a finished run: {found}. Give a folder that train wrote, or a "
            "Hugging Face model as hf://OWNER/NAME."
        )
    try:
        manifest = read_manifest(path)
        predictor = keras_predictor().read(path, manifest, truncate)
        return predictor, manifest["record"], read_json(path / METRICS)
    except RunError:
        raise
    except RtezooError as error:
        raise RunError(f"{path}: {error}") from error
    except (
        OSError,
        EOFError,
        zlib.error,
        ValueError,
        KeyError,
        TypeError,
        zipfile.BadZipFile,
    ) as error:
        raise RunError(f"{path}: the run is damaged or incomplete: {error}") from error


def write_manifest(path: Path, model: Mapping[str, Any], record: Mapping[str, Any]) -> None:
    write_json(path / MANIFEST, {"format": FORMAT, **model, "record": record})


def read_manifest(path: Path) -> dict[str, Any]:
    manifest = read_json(path / MANIFEST)
    if manifest["format"] > FORMAT:
        raise RunError(
            f"{path} has run format {manifest['format']}, and this rtezoo reads up to {FORMAT}. "
            "Upgrade rtezoo."
        )
    return manifest


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps(content, ensure_ascii=False, indent=1)
    path.write_text(f"{text}\n", "utf-8", "backslashreplace")


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())
