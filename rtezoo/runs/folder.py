"""The run folder: everything that a trained model needs, movable, with nothing pickled."""

import contextlib
import fcntl
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rtezoo import registry
from rtezoo.errors import RtezooError, RunError
from rtezoo.models.base import PairModel
from rtezoo.models.vote import Vote, VoteOptions
from rtezoo.runs.export import export

FORMAT = 1
MANIFEST = "rtezoo.json"
_WEIGHTS, _VOCABULARY, _METRICS = "model.weights.h5", "vocabulary.json", "metrics.json"
_MEMBERS, _SAVED_MODEL, _LOGS, _STAGE = "members", "saved_model", "logs", "rtezoo.unfinished"
_PARTS = (_WEIGHTS, _VOCABULARY, _METRICS, _MEMBERS, _SAVED_MODEL, _LOGS)


class Destination:
    """A run folder that this process has claimed. Its new content is staged inside it."""

    def __init__(self, path: Path) -> None:
        self.path, self.stage = path, path / _STAGE
        self.logs = self.stage / _LOGS

    def publish(
        self, model: PairModel, record: Mapping[str, Any], metrics: Mapping[str, Any]
    ) -> Path:
        """Writes a run and moves it into place, the manifest last."""
        try:
            _write_model(self.stage, model, record)
            _write_json(self.stage / _METRICS, metrics)
            export(model, self.stage / _SAVED_MODEL)
            replaced = self.stage / "replaced"
            replaced.mkdir()
            with contextlib.ExitStack() as undo:
                _move((MANIFEST, *_PARTS), self.path, replaced, undo)
                _move((*_PARTS, MANIFEST), self.stage, self.path, undo)
                undo.pop_all()
        except OSError as error:
            raise RunError(f"{self.path}: cannot write the run: {error}") from error
        return self.path


@contextlib.contextmanager
def claim(out: str | os.PathLike[str] | None, overwrite: bool) -> Iterator[Destination | None]:
    """Reserves `out` for a new run. A run that is there stays until the new one is complete."""
    if out is None:
        yield None
        return
    path = Path(out).expanduser()
    created = not path.exists()
    destination = Destination(path)
    with contextlib.ExitStack() as cleanup:
        try:
            path.mkdir(parents=True, exist_ok=True)
            lock = os.open(path, os.O_RDONLY)
            cleanup.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _check_vacant(path, overwrite)
            shutil.rmtree(destination.stage, ignore_errors=True)
            destination.stage.mkdir()
        except BlockingIOError:
            raise RunError(f"{path}: another process is writing a run there.") from None
        except OSError as error:
            raise RunError(f"{path}: cannot make a run folder there ({error.strerror}).") from error
        try:
            yield destination
        finally:
            shutil.rmtree(destination.stage, ignore_errors=True)
            if created and not any(path.iterdir()):
                path.rmdir()


def read(path: Path) -> tuple[PairModel, dict[str, Any], dict[str, Any]]:
    """Returns a run folder's model, the record of its training, and its metrics."""
    if not (path / MANIFEST).is_file():
        found = f"it holds no {MANIFEST}" if path.exists() else "there is no such folder"
        raise RunError(f"{path} is not a finished run: {found}. Give the --out of a training.")
    try:
        model, record = _read_model(path)
        return model, record, _read_json(path / _METRICS)
    except RunError:
        raise
    except RtezooError as error:
        raise RunError(f"{path}: {error}") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise RunError(f"{path}: the run is damaged or incomplete: {error}") from error


def _check_vacant(path: Path, overwrite: bool) -> None:
    names = {entry.name for entry in path.iterdir()}
    if MANIFEST in names:
        if not overwrite:
            raise RunError(f"{path} holds a finished run. Choose another --out, or --overwrite it.")
    elif taken := sorted(names.intersection(_PARTS)):
        raise RunError(
            f"{path} is not a run, and its {taken[0]} is in the way. Choose another --out."
        )


def _move(names: tuple[str, ...], source: Path, target: Path, undo: contextlib.ExitStack) -> None:
    for name in names:
        if (source / name).exists():
            (source / name).rename(target / name)
            undo.callback((target / name).rename, source / name)


def _write_model(path: Path, model: PairModel, record: Mapping[str, Any]) -> None:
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
        model.save_weights(path / _WEIGHTS)
    _write_json(path / MANIFEST, {**manifest, "record": record})


def _read_model(path: Path) -> tuple[PairModel, dict[str, Any]]:
    manifest = _read_json(path / MANIFEST)
    if manifest["format"] > FORMAT:
        raise RunError(
            f"{path} has run format {manifest['format']}, and this rtezoo reads up to {FORMAT}. "
            "Upgrade rtezoo."
        )
    if manifest["model"] == registry.VOTE:
        options = VoteOptions(**manifest["options"])
        members = [_read_model(path / _MEMBERS / str(n))[0] for n in range(len(options.weights))]
        return Vote(options, members), manifest["record"]
    vocabulary = _read_json(path / _VOCABULARY)
    model = PairModel.from_config(
        {
            "name": manifest["model"],
            "labels": manifest["labels"],
            "options": manifest["options"],
            "vocabulary": vocabulary["words"],
            "pretrained": vocabulary["pretrained"],
        }
    )
    model.load_weights(path / _WEIGHTS)
    return model, manifest["record"]


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def _read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())
