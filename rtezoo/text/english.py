"""The little that lexical features know of English: its function words and its endings."""

import tensorflow as tf

_LISTED = """
    a an the this that these those some any each every another such
    i me my we us our you your he him his she her it its they them their there
    who whom whose which what when where why how
    am is are was were be been being has have had having do does did
    will would shall should can could may might must 's 'm 'd 're 've 'll
    and or but if so as than then while because although
    of to in on at by for with from into onto about
"""
FUNCTION_WORDS = frozenset(_LISTED.split())
_FUNCTION_WORD = "|".join([*sorted(FUNCTION_WORDS), r"[^\pL\pN]+"])


def is_content_word(words: tf.Tensor) -> tf.Tensor:
    """Marks all but function words and punctuation. Negations and directions count as content."""
    return ~tf.strings.regex_full_match(words, _FUNCTION_WORD)


def stem(words: tf.Tensor) -> tf.Tensor:
    """Drops inflections, so that runs and running, or ride and rides, are spelled alike."""
    words = tf.strings.regex_replace(words, r"^([a-z]{3,}?)(?:ing|ed|es|s|e)$", r"\1")
    doubled = r"(?:(b)b|(d)d|(g)g|(l)l|(m)m|(n)n|(p)p|(s)s|(t)t)$"
    return tf.strings.regex_replace(words, doubled, r"\1\2\3\4\5\6\7\8\9")
