"""Opens a user's file, to read or to write, and words what can go wrong with that."""

import gzip
import io
import json
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rtezoo.errors import ConfigError, DataError

_ENCODING_ADVICE = (
    "A file does not say which code page it has, so name it, as in `code_page='cp1252'` for "
    'Western Windows, or save it as UTF-8 (in Excel, "CSV UTF-8") or .xlsx.'
)
_ADDRESS = re.compile(r"([a-z][a-z0-9+.-]+)://?", re.IGNORECASE)  # `Path` squeezes // to /.


def local_path(name: str | os.PathLike[str]) -> Path:
    """Returns `name` with `~` expanded. Refuses an address, which would pass for a folder `gs:`."""
    text = os.fspath(name)
    if address := _ADDRESS.match(text):
        raise ConfigError(
            f"{address[1]}://{text[address.end() :]} is an address, but only local files and "
            "folders are read and written. Give a local path, and copy to or from there."
        )
    return Path(text).expanduser()


def format_suffix(path: Path) -> str:
    """Returns the lower-case suffix that names the format: `.csv` for `Train.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: Path) -> bool:
    """Tells whether the file's name says that it is gzipped."""
    return path.suffix.lower() == ".gz"


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """Opens `path` for reading. A failure to open, read or unpack it is a `DataError`."""
    if path.is_dir():
        raise DataError(f"{path} is a folder. Name the data file inside it.")
    try:
        with gzip.GzipFile(path) if is_gzipped(path) else path.open("rb") as stream:
            yield stream
    except FileNotFoundError:
        raise DataError(f"{path}: no such file. Check the name and the folder.") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise DataError(
            f"{path}: not a complete gzip file ({error}). Copy or download it again, or take "
            ".gz off its name if it is not compressed."
        ) from error
    except OSError as error:
        raise DataError(
            f"{path}: cannot be read ({error.strerror or error}). Check the path and permissions."
        ) from error


def read_lines(path: Path, code_page: str | None = None) -> Iterator[str]:
    """Yields the lines of a file, with every kind of line ending turned into `\\n`.

    Its first bytes tell UTF-8, UTF-16 and UTF-32 apart. `code_page` is for a file that is none of
    them: one command may read both kinds.
    """
    number = 0
    with open_bytes(path) as stream:
        encoding: str = json.detect_encoding(stream.peek(4))
        if code_page and encoding == "utf-8" and not _is_utf8(path):
            encoding = code_page
        try:
            for number, line in enumerate(io.TextIOWrapper(stream, encoding), 1):
                if "\0" in line:
                    raise DataError(
                        f"{path.name}:{number}: holds a zero byte, so it is not {encoding} text. "
                        "Save it as .csv or .xlsx."
                    )
                yield line
        except LookupError:
            raise DataError(
                f"There is no code page {encoding!r}. Give one such as cp1252."
            ) from None
        except UnicodeDecodeError as error:
            number += 1 + error.object.count(b"\n", 0, error.start)
            raise DataError(
                f"{path.name}:{number}: not {error.encoding.upper()} text (byte "
                f"{error.object[error.start]:#04x}). {_ENCODING_ADVICE}"
            ) from error
        except UnicodeError as error:
            raise DataError(f"{path.name}: not {encoding} text ({error}).") from error


def _is_utf8(path: Path) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return False
    with open_bytes(path) as stream:
        return all(line.decode(errors="ignore").encode() == line for line in stream)


def check_output(
    path: str | os.PathLike[str], overwrite: bool, inputs: Iterable[object] = ()
) -> Path:
    """Returns the local path of a file to write, if writing it would lose nothing unasked.

    Args:
        path: The file.
        overwrite: Whether it may exist already.
        inputs: What is being read, which is never replaced. Those that are not paths are ignored.
    """
    out = local_path(path)
    _check_replaceable(out)
    for each in inputs:
        if isinstance(each, str | os.PathLike) and _is_same_file(out, each):
            raise ConfigError(f"`out` would replace the input, {each}. Name another file.")
    if out.exists() and not overwrite:
        raise ConfigError(f"{out} exists. Replace it with `overwrite=True`, or name another file.")
    return out


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to write, which then takes `path`'s place. Until then an older one stays.

    The new file gets the older one's permissions. A link stays, and its target is replaced.
    """
    _check_replaceable(path := local_path(path))
    with _reporting_writes(path):
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            partial.touch(0o600 if target.exists() else 0o666)
            yield partial
            if target.exists():
                _copy_permissions(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def _check_replaceable(path: Path) -> None:
    with _reporting_writes(path):
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "a pipe or a device"
            raise DataError(f"{path} is {kind}. Name a file to write.")


def _is_same_file(path: Path, other: str | os.PathLike[str]) -> bool:
    try:
        return path.samefile(Path(other).expanduser())
    except (OSError, ValueError, RuntimeError):  # One of them names no file.
        return False


def _copy_permissions(old: Path, new: Path) -> None:
    status = old.stat()
    with suppress(PermissionError):  # Only root may give a file away, but a member its group.
        os.chown(new, -1, status.st_gid)
        os.chown(new, status.st_uid, -1)
    shutil.copymode(old, new)


@contextmanager
def _reporting_writes(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(
            f"{path}: cannot be written ({error.strerror or error}). Check the folder's "
            "permissions and free space, or choose another path."
        ) from error
