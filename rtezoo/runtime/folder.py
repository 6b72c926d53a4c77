"""The run folder: everything that a trained model needs, movable, with nothing pickled."""

import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rtezoo import pretrained, registry
from rtezoo.errors import RtezooError, RunError
from rtezoo.export import compact
from rtezoo.export.saved_model import export
from rtezoo.models.base import PairModel
from rtezoo.models.ensembles.vote import Vote, VoteOptions

FORMAT = 1
MANIFEST = "rtezoo.json"
_WEIGHTS, _VOCABULARY, _METRICS = "model.weights.h5", "vocabulary.json", "metrics.json"
_MEMBERS, SAVED_MODEL, LOGS, STAGE = "members", "saved_model", "logs", "rtezoo.unfinished"
_COMPACT_WEIGHTS = "model.weights.npz"
EXPORT = f"{SAVED_MODEL}/1"
PARTS = (_WEIGHTS, _COMPACT_WEIGHTS, _VOCABULARY, _METRICS, _MEMBERS, SAVED_MODEL, LOGS)


def write(
    path: Path, model: PairModel, record: Mapping[str, Any], metrics: Mapping[str, Any]
) -> None:
    """Writes a run, with its SavedModel, into the folder `path`."""
    _write_model(path, model, record)
    _write_json(path / _METRICS, metrics)
    export(model, path / SAVED_MODEL)


def write_compact(
    path: Path, model: PairModel, record: Mapping[str, Any], metrics: Mapping[str, Any]
) -> None:
    """Writes a neural model's run as it is packaged: with compact weights, and no SavedModel."""
    _write_model(path, model, record, is_compact=True)
    _write_json(path / _METRICS, metrics)


def locate(name: str | os.PathLike[str]) -> Path:
    """Returns the folder that `name` stands for. A run of the user's wins over the packaged one."""
    path = Path(name).expanduser()
    is_packaged = path == Path(pretrained.NAME) and not (path / MANIFEST).is_file()
    return pretrained.FOLDER if is_packaged else path


def is_run(path: Path) -> bool:
    """Whether the folder holds a run, finished or not."""
    return (path / MANIFEST).is_file() or (path / STAGE).exists()


def read(path: Path, truncate: bool = False) -> tuple[PairModel, dict[str, Any], dict[str, Any]]:
    """Returns a run folder's model, the record of its training, and its metrics."""
    if not (path / MANIFEST).is_file():
        if (path / STAGE).exists():
            raise RunError(f"{path} is not finished. Wait for its training, or repeat the command.")
        found = f"it holds no {MANIFEST}" if path.exists() else "there is no such folder"
        raise RunError(f"{path} is not a finished run: {found}. Give the --out of a training.")
    try:
        model, record = _read_model(path, truncate)
        return model, record, _read_json(path / _METRICS)
    except RunError:
        raise
    except RtezooError as error:
        raise RunError(f"{path}: {error}") from error
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise RunError(f"{path}: the run is damaged or incomplete: {error}") from error


def _write_model(
    path: Path, model: Any, record: Mapping[str, Any], is_compact: bool = False
) -> None:
    config = model.get_config()
    manifest = {
        "format": FORMAT,
        "model": config["name"],
        "labels": config["labels"],
        "options": config["options"],
    }
    if isinstance(model, Vote):
        for number, member in enumerate(model.members):
            (place := path / _MEMBERS / str(number)).mkdir(parents=True)
            _write_model(place, member, {})
    else:
        _write_json(
            path / _VOCABULARY, {"pretrained": config["pretrained"], "words": config["vocabulary"]}
        )
        manifest["temperature"] = config["temperature"]
        if is_compact:
            compact.write(model, path / _COMPACT_WEIGHTS)
        else:
            model.save_weights(path / _WEIGHTS)
    _write_json(path / MANIFEST, {**manifest, "record": record})


def _read_model(path: Path, truncate: bool) -> tuple[PairModel, dict[str, Any]]:
    manifest = _read_json(path / MANIFEST)
    if manifest["format"] > FORMAT:
        raise RunError(
            f"{path} has run format {manifest['format']}, and this rtezoo reads up to {FORMAT}. "
            "Upgrade rtezoo."
        )
    if manifest["model"] == registry.VOTE:
        options = VoteOptions(**manifest["options"])
        places = (path / _MEMBERS / str(n) for n in range(len(options.weights)))
        members = [_read_model(place, truncate)[0] for place in places]
        return Vote(options, members), manifest["record"]
    vocabulary = _read_json(path / _VOCABULARY)
    model: Any = PairModel.from_config(
        {
            "name": manifest["model"],
            "labels": manifest["labels"],
            "options": manifest["options"] | ({"truncate": True} if truncate else {}),
            "temperature": manifest["temperature"],
            "vocabulary": vocabulary["words"],
            "pretrained": vocabulary["pretrained"],
        }
    )
    if (path / _COMPACT_WEIGHTS).exists():
        compact.read(model, path / _COMPACT_WEIGHTS)
    else:
        model.load_weights(path / _WEIGHTS)
    return model, manifest["record"]


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(
        json.dumps(content, ensure_ascii=False, indent=1) + "\n", "utf-8", "backslashreplace"
    )


def _read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())
