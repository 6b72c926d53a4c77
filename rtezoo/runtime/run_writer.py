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
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf

from rtezoo.errors import RunError
from rtezoo.runtime.folder import LOGS, MANIFEST, PARTS, STAGE

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Destination:
    """A run folder that this process has claimed."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        self.path, self.overwrite, self.stage = path, overwrite, path / STAGE
        self.checkpoint, self.new = self.stage / "checkpoint.npz", self.stage / "new"
        self.logs = self.new / LOGS

    def check_unused(self, why: str = "") -> None:
        """For a run that cannot resume an unfinished one, and so could only replace it."""
        if self.checkpoint.exists() and not self.overwrite:
            raise RunError(
                f"{self.path} holds an unfinished run{why}. Repeat its command to resume it, "
                "choose another --out, or start afresh with --overwrite."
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
            old.mkdir(exist_ok=True)
            _move((MANIFEST, *PARTS), self.path, old)
            ready.rename(arriving)
        if arriving.exists():
            self.checkpoint.unlink(missing_ok=True)
            _move((*PARTS, MANIFEST), arriving, self.path)
            shutil.rmtree(self.stage, ignore_errors=True)


@contextlib.contextmanager
def claim(out: str | os.PathLike[str] | None, overwrite: bool) -> Iterator[Destination | None]:
    """Reserves `out` for a new run. A run that is there stays until the new one is complete."""
    if out is None:
        yield None
        return
    path = Path(out).expanduser()
    created = not path.exists()
    destination = Destination(path, overwrite)
    with contextlib.ExitStack() as cleanup:
        try:
            path.mkdir(parents=True, exist_ok=True)
            lock = os.open(path, os.O_RDONLY)
            cleanup.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            destination.finish_moving()
            _check_vacant(path, overwrite)
            for leftover in (destination.new, destination.stage / "old"):
                shutil.rmtree(leftover, ignore_errors=True)
            destination.new.mkdir(parents=True)
        except BlockingIOError:
            raise RunError(f"{path}: another process is writing a run there.") from None
        except OSError as error:
            raise RunError(f"{path}: cannot make a run folder there ({error.strerror}).") from error
        try:
            yield destination
        except (OSError, tf.errors.ResourceExhaustedError) as error:
            is_full = getattr(error, "errno", None) in _FULL
            if not is_full and str(destination.stage) not in str(error):
                raise
            kept = destination.checkpoint.exists()
            raise RunError(
                f"{path}: cannot write the run ({error}). Mend that, and run the same command"
                + (": it resumes from the last good checkpoint." if kept else ".")
            ) from error
        finally:
            destination.finish_moving()
            shutil.rmtree(destination.new, ignore_errors=True)
            with contextlib.suppress(OSError):  # It stays if it holds a checkpoint.
                destination.stage.rmdir()
            if created:
                with contextlib.suppress(OSError):  # It stays if it holds anything.
                    path.rmdir()


def _check_vacant(path: Path, overwrite: bool) -> None:
    names = {entry.name for entry in path.iterdir()}
    if MANIFEST in names:
        if not overwrite:
            raise RunError(f"{path} holds a finished run. Choose another --out, or --overwrite it.")
    elif taken := sorted(names.intersection(PARTS)):
        raise RunError(
            f"{path} is not a run, and its {taken[0]} is in the way. Choose another --out."
        )


def _move(names: tuple[str, ...], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).exists():
            (source / name).rename(target / name)
