"""Reads TrecQA's pseudo-XML, which has no root element and escapes nothing."""

import re
from collections.abc import Iterator
from pathlib import Path

from rtezoo.errors import DataError
from rtezoo.formats.files import read_lines
from rtezoo.formats.headers import Record

_OPENING = re.compile(r"""<QApairs id=['"](.*)['"]>""")
_LABELS = {"<positive>": "1", "<negative>": "0"}


def read_trecqa(path: Path, code_page: str | None) -> Iterator[Record]:
    """Yields a record per candidate. A block's first line is its tokens; the rest is not used."""
    numbered = enumerate(read_lines(path, code_page), 1)
    lines = ((number, line.strip()) for number, line in numbered if line.strip())
    name = question = None
    number = 0
    for number, line in lines:
        if opening := _OPENING.fullmatch(line):
            name, question = opening[1], None
        elif name is None:
            raise _unexpected(path, number, f"{line[:40]!r}, not <QApairs id='...'>")
        elif line == "</QApairs>":
            name = None
        elif line == "<question>" or line in _LABELS:
            text = next(lines, (0, ""))[1].replace("\t", " ")
            if line == "<question>":
                question = text
            elif question is None:
                raise _unexpected(path, number, "a candidate before its <question>")
            else:
                cells = {"qid": name, "question": question, "answer": text, "label": _LABELS[line]}
                yield f"{path.name}:{number}", cells
    if name is not None:
        raise _unexpected(path, number, "the end of the file, not </QApairs>")


def _unexpected(path: Path, number: int, found: str) -> DataError:
    return DataError(
        f"{path.name}:{number}: got {found}. The only XML that is read is a whole TrecQA file; "
        "save other data as .csv or .jsonl."
    )
