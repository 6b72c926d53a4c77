"""The one tokenizer. It is made of graph ops, so training and serving cannot disagree."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

import tensorflow as tf
import tensorflow_text

from rtezoo.config import EMPTY, MAX_BYTES, MAX_TOKENS
from rtezoo.errors import DataError

_TOO_LONG = (
    f"A text is longer than the limit of {MAX_TOKENS:,} tokens or {MAX_BYTES >> 20} MiB. Split it, "
    "or have it cut with `truncate=True`. It begins:"
)
_SPELLINGS = {  # What word processors and treebanks write, and what vector files hold.
    "[‘’]": "'",
    "[“”]|``|''": '"',
    r"[^\P{Z} ]|\p{Cc}": " ",  # Other spaces. A match costs time, so plain ones are left alone.
    r"'([a-z]{1,2}[^\P{Latin}a-z])": r"' \1",  # Or RE2's ASCII \b finds a clitic in 'mère'.
}
_SET_APART = "|".join(
    [
        r"n't\b|'(?:s|m|d|re|ve|ll)\b",  # Clitics, split off as in GloVe: do n't, it 's.
        r"\d+(?:[.,:]\d+)+",  # 3.50, 1,000 and 10:30 stay whole.
        r"\.\.\.|--",
        r"[\p{Han}\p{Hiragana}\p{Katakana}]",  # Scripts written without spaces.
        r"[^\pL\pM\pN\s]",
    ]
)


def fold(texts: tf.Tensor) -> tf.Tensor:
    """Normalises Unicode (NFKC) and letter case."""
    return tensorflow_text.case_fold_utf8(texts)


def tokenize(texts: tf.Tensor, truncate: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
    """Splits `(texts,)` strings into words, numbers and punctuation marks.

    A text past the limits fails an assertion or, with `truncate`, is cut to them.

    Returns:
        All tokens end to end, and each text's int32 count of them, which is at least 1.
    """
    heads = tf.strings.substr(texts, 0, MAX_BYTES)
    spaced = fold(tf.strings.unicode_transcode(heads, "UTF-8", "UTF-8"))  # Mends invalid bytes.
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
    too_long = tf.gather(texts, tf.where(is_long)[:1, 0])
    start = tf.strings.regex_replace(tf.strings.substr(too_long, 0, 60), r"[^ -~]", "?")
    check = tf.raw_ops.Assert(condition=tf.equal(tf.size(too_long), 0), data=[_TOO_LONG, start])
    with tf.control_dependencies([check]):
        return tf.identity(tokens.values), tf.identity(lengths)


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
        _, found, rest = error.message.rpartition(_TOO_LONG)
        if not found:
            raise
        start = rest.splitlines()[0].split(" [Op:")[0].strip("[] ")
        raise DataError(f"{_TOO_LONG} {start!r}") from None
