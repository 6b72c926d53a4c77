"""Opens a user's file, plain or gzipped, and words what can go wrong with that."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rtezoo.errors import DataError

_SAVE_AS_UTF8 = 'Save it as UTF-8 (in Excel, "CSV UTF-8") or as .xlsx.'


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


def read_lines(path: Path) -> Iterator[str]:
    """Yields the lines of a UTF-8 file, with every kind of line ending turned into `\\n`."""
    number = 0
    with open_bytes(path) as stream, io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
        try:
            for number, line in enumerate(text, 1):
                if "\0" in line:
                    raise DataError(
                        f"{path.name}:{number}: holds a zero byte, as UTF-16 and binary files do. "
                        f"{_SAVE_AS_UTF8}"
                    )
                yield line
        except UnicodeDecodeError as error:
            number += 1 + error.object.count(b"\n", 0, error.start)
            raise DataError(
                f"{path.name}:{number}: not UTF-8 text (byte {error.object[error.start]:#04x}). "
                f"{_SAVE_AS_UTF8}"
            ) from error
