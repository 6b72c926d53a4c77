"""Classes of characters, spelled out for RE2.

RE2 and the `tokenizers` library know different versions of Unicode, and the library several. So
the tokenizers ask the library how it treats each character, and do not trust RE2's `\\p{L}`.
"""

import functools
from collections.abc import Iterable

import numpy as np

WHITESPACE = r"\t-\r\x{85}\p{Z}"  # Unicode's White_Space. RE2's \s is only ASCII.
_PLANES_IN_USE = [(0, 0xD800), (0xE000, 0x34000), (0xE0000, 0xE1000)]


@functools.cache
def all_characters() -> str:
    """Returns the code points in order, but for surrogates and the empty and private planes."""
    codes = np.concatenate([np.arange(*bounds, dtype="<u4") for bounds in _PLANES_IN_USE])
    return codes.tobytes().decode("utf-32-le")


def character_class(characters: Iterable[str]) -> str:
    """Returns what goes between the brackets of a class of just these characters."""
    codes = np.unique(np.frombuffer("".join(characters).encode("utf-32-le"), "<u4"))
    runs = np.split(codes, np.flatnonzero(np.diff(codes) > 1) + 1)
    return "".join(rf"\x{{{run[0]:x}}}-\x{{{run[-1]:x}}}" for run in runs if run.size)
