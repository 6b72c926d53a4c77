"""Reads the filled cells of an .xlsx file, each as Excel shows it.

The XML is read here because openpyxl makes every cell of a sheet's rectangle, finds no sheets in a
Strict workbook, and cannot tell a formula that was never calculated from an empty cell.
"""

import bisect
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import coordinate_to_tuple, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_ISO8601, to_excel
from openpyxl.utils.escape import unescape

from rtezoo.formats.cells import Formula
from rtezoo.formats.number_formats import displayed

Sheet = dict[int, dict[int, object]]
"""The values by row and column, both counted from 1. Empty cells and rows are left out."""

_ISO_DATE = "yyyy-mm-dd"
# These numbered formats follow the settings of the reader's computer, which the file does not hold.
_FORMATS = {
    **BUILTIN_FORMATS,
    **dict.fromkeys([14, *range(27, 32), 36, *range(50, 55), 57, 58], _ISO_DATE),
    22: f"{_ISO_DATE} hh:mm",
    44: '"$"#,##0.00;"$"(#,##0.00)',  # openpyxl's copy lacks its semicolons.
}
_TRUE = ("1", "true")


class Workbook:
    """An open .xlsx file. A broken one raises whatever its zip and XML parsers do."""

    def __init__(self, file: BinaryIO) -> None:
        self._archive = zipfile.ZipFile(file)
        book = self._related("", "officeDocument").popitem()[1]
        self._root = self._parse(book)
        self._sheet_parts = self._related(book, "worksheet")
        self._strings = [
            _rich_text(item)
            for part in self._related(book, "sharedStrings").values()
            if part in self._archive.namelist()  # A link may be left to one that was not needed.
            for item in self._elements(part, "si")
        ]
        self._codes = [
            code
            for part in self._related(book, "styles").values()
            for code in _format_codes(self._parse(part))
        ]
        self._epoch = MAC_EPOCH if self._says("workbookPr", "date1904") else WINDOWS_EPOCH
        self._awaits_calculation = self._says("calcPr", "fullCalcOnLoad")

    def visible_sheets(self) -> Iterator[tuple[str, Sheet]]:
        """Yields each sheet that is neither hidden nor a chart, with its title."""
        for sheet in self._root.iterfind("{*}sheets/{*}sheet"):
            link = next(value for name, value in sheet.items() if name.endswith("}id"))
            if sheet.get("state", "visible") == "visible" and link in self._sheet_parts:
                yield sheet.attrib["name"], self._sheet(self._sheet_parts[link])

    def _sheet(self, part: str) -> Sheet:
        sheet: Sheet = {}
        merged, number = [], 0
        for element in self._elements(part, "row", "mergeCell"):
            if element.tag.endswith("mergeCell"):
                merged.append(element.attrib["ref"])
                continue
            number, column = int(float(element.get("r", number + 1))), 0
            for cell in element:
                column = coordinate_to_tuple(name)[1] if (name := cell.get("r")) else column + 1
                if len(cell) and (value := self._value(cell)) != "":
                    sheet.setdefault(number, {})[column] = value
        _fill_down(sheet, merged)
        return sheet

    def _value(self, cell: Element) -> object:
        parts = {part.tag.rpartition("}")[2]: part for part in cell}
        kind = cell.get("t", "n")
        if "is" in parts:
            return _rich_text(parts["is"])
        saved = (parts["v"].text or "") if "v" in parts else None
        if "f" in parts and not self._is_result(saved, kind):
            return Formula(parts["f"].text or "")
        if not saved:
            return ""
        if kind == "s":
            return self._strings[int(saved)]
        if kind == "b":
            return saved in _TRUE
        if kind not in ("n", "d"):  # A formula's text, or an error such as #N/A.
            return _plain_text(saved)
        style = int(cell.get("s") or 0)
        code = self._codes[style] if style < len(self._codes) else "General"
        if kind == "d":
            serial = to_excel(from_ISO8601(saved), self._epoch)
            return saved if code == "General" else displayed(serial, code, self._epoch)
        return displayed(_number(saved), code, self._epoch)

    def _is_result(self, saved: str | None, kind: str) -> bool:
        """A program that cannot calculate leaves a formula's value out, or saves 0 in its place."""
        if kind == "str":
            return saved is not None
        return bool(saved) and not (saved == "0" and kind == "n" and self._awaits_calculation)

    def _says(self, tag: str, setting: str) -> bool:
        return any(each.get(setting) in _TRUE for each in self._root.iterfind(f"{{*}}{tag}"))

    def _related(self, part: str, kind: str) -> dict[str, str]:
        """Returns, by id, the parts of one kind to which `part` links."""
        folder, name = posixpath.split(part)
        return {
            link.attrib["Id"]: posixpath.normpath(
                posixpath.join("/", folder, link.attrib["Target"])
            ).lstrip("/")
            for link in self._parse(posixpath.join(folder, "_rels", f"{name}.rels"))
            if link.attrib["Type"].endswith(f"/{kind}")
        }

    def _parse(self, part: str) -> Element:
        return ElementTree.fromstring(self._archive.read(part))

    def _elements(self, part: str, *tags: str) -> Iterator[Element]:
        """Streams the elements with these tags in any namespace: a Strict workbook has its own."""
        endings = tuple(f"}}{tag}" for tag in tags)
        with self._archive.open(part) as stream:
            for _, element in ElementTree.iterparse(stream):
                if element.tag.endswith(endings):
                    yield element
                    element.clear()


def _format_codes(styles: Element) -> list[str]:
    """Returns the number format of each cell style."""
    codes = _FORMATS | {
        int(each.attrib["numFmtId"]): each.attrib["formatCode"]
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    numbers = (int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return [codes.get(number, "General") for number in numbers]


def _number(saved: str) -> float:
    if saved.lstrip("-").isdecimal():
        return int(saved)
    number = float(f"{float(saved):.15g}")  # Excel saves 17 digits, and shows 15.
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def _rich_text(item: Element) -> str:
    """Joins the runs of a string. Its phonetic guides (`rPh`) are not part of it."""
    runs = (run for part in item for run in (part if part.tag.endswith("}r") else [part]))
    return _plain_text("".join(run.text or "" for run in runs if run.tag.endswith("}t")))


def _plain_text(text: str) -> str:
    return re.sub(r"\r\n?", "\n", unescape(text)) if "_x" in text or "\r" in text else text


def _fill_down(sheet: Sheet, merged: list[str]) -> None:
    """Gives a cell that is merged down several rows to each of them that holds anything else."""
    numbers = sorted(sheet)
    for column, top, _, bottom in map(range_boundaries, merged):
        if column in sheet.get(top, ()):
            for number in numbers[bisect.bisect(numbers, top) : bisect.bisect(numbers, bottom)]:
                sheet[number][column] = sheet[top][column]
