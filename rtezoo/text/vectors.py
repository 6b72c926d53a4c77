"""Word vectors from a file, a gensim download name or a gensim object."""

import os
import struct
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rtezoo.errors import DataError, suggest
from rtezoo.text.vector_files import Listing, read_vectors
from rtezoo.text.vocabulary import folded, without_eszett

VectorSource = Any  # A path, a gensim download name, gensim `KeyedVectors` or `Vectors`.

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_UNREADABLE = (
    OSError,
    EOFError,
    ValueError,
    AssertionError,
    NotImplementedError,
    struct.error,
    zlib.error,
)


class Vectors(NamedTuple):
    """Words as the tokenizer spells them, and their vectors, `(words, width)`."""

    words: list[str]
    matrix: np.ndarray


def load_vectors(source: VectorSource, wanted: Collection[str], frequent: int = 0) -> Vectors:
    """Returns the vectors of the `wanted` words and of the source's first `frequent` entries.

    Of a word's case variants, the lower-case one is taken, or else the first. Where the source
    spells a word both with ß and with ss, each keeps its vector. A fastText model also makes
    vectors, from their spelling, for wanted words that it does not list.
    """
    if isinstance(source, Vectors):
        kept = [
            n
            for n, word in enumerate(source.words)
            if n < frequent or without_eszett(word) in wanted
        ]
        if not kept:
            raise DataError("No word of the text has a vector. Give `vectors` in its language.")
        return Vectors([source.words[n] for n in kept], source.matrix[kept])
    opened = source if hasattr(source, "index_to_key") else _open(source, wanted, frequent)
    listing = opened if isinstance(opened, Listing) else _listing(opened)
    rows = _choose_rows(listing, wanted, frequent)
    words, matrix = list(rows), listing.matrix[list(rows.values())]
    if getattr(opened, "bucket", 0) and (unlisted := [word for word in wanted if word not in rows]):
        words, matrix = words + unlisted, np.vstack([matrix, opened[unlisted]])
    name = "The word vectors" if opened is source else source
    if not words:
        raise DataError(f"{name}: no word of the vocabulary has a vector.")
    if not np.isfinite(matrix).all():
        broken = words[np.isfinite(matrix).all(axis=1).argmin()]
        raise DataError(f"{name}: the vector of {broken!r} is not finite.")
    return Vectors(words, matrix.astype(np.float32, copy=False))


def _listing(vectors: Any) -> Listing:
    keys = [str(key) for key in vectors.index_to_key]
    return Listing(keys, folded(keys, keep_eszett=True), vectors.vectors)


def _choose_rows(listing: Listing, wanted: Collection[str], frequent: int) -> dict[str, int]:
    """Returns the row that each chosen word takes its vector from."""
    rows: dict[str, int] = {}
    chosen, in_lower_case = set(), set()
    for row, (key, word) in enumerate(zip(listing.keys, listing.words, strict=True)):
        plain = without_eszett(word)
        if (row < frequent or plain in wanted or plain in chosen) and word not in in_lower_case:
            chosen.add(plain)
            rows.setdefault(word, row)
            if key.replace("ς", "σ") == word:  # Folding also rewrites a final sigma.
                in_lower_case.add(word)
                rows[word] = row
    named: dict[str, int] = {}
    for word, row in rows.items():  # Without a rival, Straße's vector serves STRASSE too.
        plain = without_eszett(word)
        named[word if plain in rows or plain in named else plain] = row
    return named


def _open(source: str | os.PathLike[str], wanted: Collection[str], frequent: int) -> Any:
    """Returns gensim's vectors, or a `Listing` of some of a file's words."""
    from gensim import utils
    from gensim.models import fasttext

    path = Path(source).expanduser()
    if not path.is_file():
        return _download(str(source))
    name = str(path.resolve())  # Absolute, so that gensim cannot take it for an address.
    try:
        with utils.open(name, "rb") as file:
            if file.read(len(_FASTTEXT_MAGIC)) == _FASTTEXT_MAGIC:
                return fasttext.load_facebook_vectors(name)
            file.seek(0)
            return read_vectors(file, wanted, frequent)
    except _UNREADABLE as error:
        raise DataError(
            f"{path}: cannot read word vectors ({error}). Expected GloVe or word2vec text, "
            "word2vec binary or an unsupervised fastText .bin, plain or in a .gz file."
        ) from error


def _download(name: str) -> Any:
    if Path(name).name != name or Path(name).suffix or "-" not in name:
        raise DataError(f"{name}: no such file of word vectors.")
    from gensim import downloader

    try:
        names = [model for model in downloader.info()["models"] if not model.startswith("_")]
        if name in names:
            return downloader.load(name)
    except Exception as error:  # gensim reports a failed download as a bare Exception.
        raise DataError(f"{name} is not a file, and gensim cannot download it: {error}") from error
    raise DataError(f"{name} is neither a file nor a gensim download. {suggest(name, names)}")
