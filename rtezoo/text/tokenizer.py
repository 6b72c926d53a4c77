"""The one tokenizer. It is made of graph ops, so training and serving cannot disagree."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import tensorflow as tf
import tensorflow_text

from rtezoo.config import EMPTY, MAX_BYTES, MAX_TOKENS
from rtezoo.errors import DataError

_TOO_LONG = (
    f"A text is longer than the limit of {MAX_TOKENS:,} tokens or {MAX_BYTES >> 20} MiB. Split it, "
    "or have it cut with `truncate=True`."
)
_CLITIC = "s|m|d|re|ve|ll"

# NFKC writes these as plain digits, which would join their neighbours: 1½ as 11⁄2, and 10³ as 103.
_RAISED, _LOWERED = "[⁰¹²³⁴-⁹]", "[₀-₉]"
_SMALL_NUMBERS = "|".join(
    [
        "([¼-¾⅐-⅟↉①-⒛⓪㉑-㉟㊱-㊿🄀-🄊])",  # Fractions, and enclosed numbers.
        rf"(\p{{Nd}}[.,:]?)({_RAISED}+|{_LOWERED}+)",  # After a letter they stay: m², H₂O.
        rf"({_RAISED}|{_LOWERED})([.,:]?\p{{Nd}})",
        f"({_RAISED})({_LOWERED})|({_LOWERED})({_RAISED})",
    ]
)
_SMALL_NUMBERS_APART = r"\2\4\6\8 \1\3 \5\7\9"
_ESZETT_HOLDER = "\ufdd0"  # A noncharacter, which folding leaves alone.

# What stands for an apostrophe, once folded: ´ is then a space and an accent. Most look-alikes are
# also letters, primes or quotes, so they count only in an English contraction. The last two are ’
# in Windows-1252 read as Latin-1, and in UTF-8 read as Windows-1252.
_APOSTROPHE = r"ʼ| \x{301}"
_LOOK_ALIKE = rf"{_APOSTROPHE}| \x{{313}}|[`ʹʽˊˋ՚‛′‵❛❜ꞌ]|\x{{92}}|â€tm"
_APOSTROPHES = "|".join(
    [
        "[‘’]",
        rf"(n)(?:{_LOOK_ALIKE}|[ʻ\x{{fffd}}])(t\b)",
        rf"(?:\b|([à-ÿ]))(?:{_LOOK_ALIKE})((?:{_CLITIC})\b)",
        rf"\b(?:{_APOSTROPHE})\b",
    ]
)
_SPELLINGS = {  # What word processors and treebanks write, and what vector files hold.
    _APOSTROPHES: r"\1\3'\2\4",
    "[“”]|``|''": '"',
    # Other spaces; a match costs time, so plain ones are left alone. In the same pass a space goes
    # after the quote of 'mère', or RE2's ASCII \b would find a clitic there.
    r"[^\P{Z} ]|\p{Cc}|(')([a-z]{1,2}(?:[^\P{Latin}a-z]|\pM))": r"\1 \2",
}
_SET_APART = "|".join(
    [
        rf"n't\b|'(?:{_CLITIC})\b",  # Clitics, split off as in GloVe: do n't, it 's.
        r"\d+(?:[.,:]\d+)+",  # 3.50, 1,000 and 10:30 stay whole.
        r"\.\.\.|--",
        r"[\p{Han}\p{Hiragana}\p{Katakana}]",  # Scripts written without spaces.
        r"[^\pL\pM\pN\s]",
    ]
)


def fold(texts: tf.Tensor, keep_eszett: bool = False) -> tf.Tensor:
    """Normalises Unicode (NFKC) and letter case. That spells ß as ss, unless it is to be kept."""
    if keep_eszett:
        held = tf.strings.regex_replace(texts, "[ßẞ]", _ESZETT_HOLDER)
        return tf.strings.regex_replace(fold(held), _ESZETT_HOLDER, "ß")
    apart = tf.strings.regex_replace(texts, _SMALL_NUMBERS, _SMALL_NUMBERS_APART)
    return tensorflow_text.case_fold_utf8(apart)


def tokenize(
    texts: tf.Tensor, truncate: bool = False, keep_eszett: bool = False
) -> tuple[tf.Tensor, tf.Tensor]:
    """Splits `(texts,)` strings into words, numbers and punctuation marks.

    A text past the limits fails an assertion or, with `truncate`, is cut to them.

    Returns:
        All tokens end to end, and each text's int32 count of them, which is at least 1.
    """
    heads = tf.strings.substr(texts, 0, MAX_BYTES)
    valid = tf.strings.unicode_transcode(heads, "UTF-8", "UTF-8")  # Mends invalid bytes.
    spaced = fold(valid, keep_eszett)
    for spelling, plain in _SPELLINGS.items():
        spaced = tf.strings.regex_replace(spaced, spelling, plain)
    spaced = tf.strings.regex_replace(spaced, _SET_APART, r" \0 ")
    spaced = tf.strings.regex_replace(spaced, "^ *$", EMPTY)
    tokens = tensorflow_text.WhitespaceTokenizer().tokenize(spaced)
    if truncate:
        tokens = tokens[:, :MAX_TOKENS]
    lengths = tf.cast(tokens.row_lengths(), tf.int32)
    if truncate:
        return tokens.values, lengths
    is_long = (lengths > MAX_TOKENS) | (tf.strings.length(texts) > MAX_BYTES)
    with refusing(texts, is_long, _TOO_LONG):
        return tf.identity(tokens.values), tf.identity(lengths)


def refusing(texts: tf.Tensor, is_long: tf.Tensor, advice: str) -> Any:
    """Returns a scope whose ops fail with `advice` and the start of the first long text, if any."""
    too_long = tf.gather(texts, tf.where(is_long)[:1, 0])
    start = tf.strings.regex_replace(tf.strings.substr(too_long, 0, 60), r"[^ -~]", "?")
    data = [f"{advice} It begins:", start]
    check = tf.raw_ops.Assert(condition=tf.equal(tf.size(too_long), 0), data=data)
    return tf.control_dependencies([check])


def text_spec(name: str | None = None) -> tf.TensorSpec:
    """Describes a graph's input of any number of texts."""
    return tf.TensorSpec([None], tf.string, name)


def as_tensor(texts: Sequence[str] | tf.Tensor) -> tf.Tensor:
    """Returns a list, array or column of texts as a string tensor, `(texts,)`."""
    if tf.is_tensor(texts):
        return texts
    if isinstance(texts, str | bytes):
        raise DataError(f"Expected a list of texts, but got the single text {texts[:60]!r}.")
    encoded = [text.encode("utf-8", "replace") if isinstance(text, str) else text for text in texts]
    for text in encoded:
        if not isinstance(text, bytes):
            raise DataError(f"Expected a text, but got {text!r:.60}. Use '' for a missing one.")
    return tf.constant(encoded, tf.string)


def refuse_long(texts: Iterable[tuple[str, str]], truncate: bool) -> None:
    """Raises for the first text that is past the limits, given each with where it stands."""
    if truncate:
        return
    for text, where in texts:
        if len(text) > MAX_TOKENS:
            try:
                with refusing_long_text():
                    tokenize(as_tensor([text]))
            except DataError as error:
                raise DataError(f"{where}: {error}") from None


@contextlib.contextmanager
def refusing_long_text() -> Iterator[None]:
    """Turns the graph's refusal of an overlong text into a `DataError`."""
    try:
        yield
    except tf.errors.InvalidArgumentError as error:
        if not (found := re.search(r"\[([^[]+ It begins:)\] (.*)", error.message)):
            raise
        start = found[2].split(" [Op:")[0].strip("[] ")
        raise DataError(f"{found[1]} {start!r}") from None
