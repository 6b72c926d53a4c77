"""Claims a folder for a run, and moves the run in so that no fault leaves half of one.

The work goes on in `rtezoo.unfinished/`. A new run is written to `new/` there, which is renamed to
`ready/` when it is whole, and to `arriving/` once any older run is out of the way. From `ready/`
on, whoever claims the folder next finishes the move.
"""

import contextlib
import errno
import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from rtezoo.errors import ConfigError, RunError, is_exhaustion
from rtezoo.formats.files import local_path
from rtezoo.runtime.folder import LOGS, MANIFEST, MEMBERS, PARTS, SAVED_MODEL, STAGE, own_files

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class RunWriter:
    """Writes a run into a folder that this process has claimed."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        self.path, self.overwrite, self.stage = path, overwrite, path / STAGE
        self.checkpoint, self.new = self.stage / "checkpoint.npz", self.stage / "new"
        self.logs = self.new / LOGS

    def check_unused(self, why: str = "") -> None:
        """For a run that cannot resume an unfinished one, and so could only replace it."""
        if self.checkpoint.exists() and not self.overwrite:
            raise RunError(
                f"{self.path} holds an unfinished run{why}. Repeat its command to resume it, "
                "choose another `out`, or start afresh with `overwrite=True`."
            )

    def publish(self) -> Path:
        """Puts what has been written to `new` in place."""
        for entry in self.new.rglob("*"):
            descriptor = os.open(entry, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
        self.new.rename(self.stage / "ready")
        self.finish_moving()
        return self.path

    def finish_moving(self) -> None:
        """The manifest leaves first and arrives last, so a folder that has one is whole."""
        ready, old, arriving = (self.stage / name for name in ("ready", "old", "arriving"))
        if ready.exists():
            _set_aside(self.path, old)
            ready.rename(arriving)
        if arriving.exists():
            self.checkpoint.unlink(missing_ok=True)
            for name in (*PARTS, MANIFEST):
                _merge(arriving / name, self.path / name)
            shutil.rmtree(self.stage, ignore_errors=True)


@contextlib.contextmanager
def claim(
    out: str | os.PathLike[str] | None, overwrite: bool, inputs: Iterable[object] = ()
) -> Iterator[RunWriter | None]:
    """Reserves `out` for a new run. A run that is there stays until the new one is complete.

    No path among `inputs`, which the new run is made from, may be replaced.
    """
    if out is None:
        yield None
        return
    path = local_path(out)
    _check_inputs(path, inputs)
    created = not path.exists()
    writer = RunWriter(path, overwrite)
    with contextlib.ExitStack() as cleanup:
        try:
            path.mkdir(parents=True, exist_ok=True)
            lock = os.open(path, os.O_RDONLY)
            cleanup.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            writer.finish_moving()
            _check_vacant(path, overwrite)
            for leftover in (writer.new, writer.stage / "old"):
                shutil.rmtree(leftover, ignore_errors=True)
            writer.new.mkdir(parents=True)
        except BlockingIOError:
            raise RunError(f"{path}: another process is writing a run there.") from None
        except OSError as error:
            raise RunError(f"{path}: cannot make a run folder there ({error.strerror}).") from error
        try:
            yield writer
        except Exception as error:
            if not isinstance(error, OSError) and not is_exhaustion(error):
                raise
            is_full = getattr(error, "errno", None) in _FULL
            if not is_full and str(writer.stage) not in str(error):
                raise
            kept = writer.checkpoint.exists()
            raise RunError(
                f"{path}: cannot write the run ({error}). Mend that, and run the same command"
                + (": it resumes from the last good checkpoint." if kept else ".")
            ) from error
        finally:
            writer.finish_moving()
            shutil.rmtree(writer.new, ignore_errors=True)
            with contextlib.suppress(OSError):  # It stays if it holds a checkpoint.
                writer.stage.rmdir()
            if created:
                with contextlib.suppress(OSError):  # It stays if it holds anything.
                    path.rmdir()


def _check_vacant(path: Path, overwrite: bool) -> None:
    names = {entry.name for entry in path.iterdir()}
    if MANIFEST in names:
        if not overwrite:
            raise RunError(
                f"{path} holds a finished run. Choose another `out`, or replace it with "
                "`overwrite=True`."
            )
    elif taken := sorted(names.intersection(PARTS)):
        raise RunError(
            f"{path} is not a run, and its {taken[0]} is in the way. Choose another `out`."
        )


def _check_inputs(path: Path, inputs: Iterable[object]) -> None:
    files = [file.resolve() for file in own_files(path)]
    replaced = {*files, *(file.parent for file in files if file.name == MANIFEST)}
    for each in inputs:
        if isinstance(each, str | os.PathLike) and Path(each).expanduser().resolve() in replaced:
            raise ConfigError(f"`out` would replace the input, {each}. Name another folder.")


def _set_aside(path: Path, old: Path) -> None:
    """Moves a run's own files out, and removes the folders that this leaves empty."""
    for file in list(own_files(path)):
        place = old / file.relative_to(path)
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, place)
    for folder in sorted((*path.glob(f"{MEMBERS}/**/"), *path.glob(f"{SAVED_MODEL}/**/")))[::-1]:
        with contextlib.suppress(OSError):
            folder.rmdir()


def _merge(source: Path, target: Path) -> None:
    """Moves a file or a folder in. A folder that is there already keeps what it holds."""
    if source.is_dir() and target.is_dir():
        for entry in list(source.iterdir()):
            _merge(entry, target / entry.name)
    elif source.exists():
        shutil.move(source, target)
