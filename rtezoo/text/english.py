"""The little that lexical features know of English: its function words."""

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


def is_content_word(word: str) -> bool:
    """All but function words and punctuation are. Negations and directions count as content."""
    return word not in FUNCTION_WORDS and any(map(str.isalnum, word))
