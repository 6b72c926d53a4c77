import datetime
import io
import tracemalloc
import zipfile

import openpyxl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH

from rtezoo.data.tables import read_rows
from rtezoo.errors import DataError

PAIR = ("A dog runs.", "It moves.")


def book_of(*rows, header=("premise", "hypothesis")):
    book = openpyxl.Workbook()
    for row in (header, *rows):
        book.active.append(row)
    return book


@pytest.fixture
def read(tmp_path):
    """Reads a workbook's pairs, after making `changes` to its XML."""

    def read(book, changes=(), parts=(), **options):
        book.save(content := io.BytesIO())
        unused = {old for old, _ in changes}
        with zipfile.ZipFile(content) as saved, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as out:
            texts = {name: saved.read(name).decode() for name in saved.namelist()} | dict(parts)
            for name, text in texts.items():
                for old, new in changes:
                    unused -= {old} if old in text else set()
                    text = text.replace(old, new)
                out.writestr(name, text)
        assert not unused
        return [row.pair for row in read_rows(tmp_path / "a.xlsx", labelled=False, **options)]

    return read


def test_cells_are_read_as_they_are_shown(read):
    day = datetime.date(2024, 3, 5)
    book = book_of([0.15, 2134], [day, day], [0.1 + 0.2, 7.0])
    for name, code in {"A2": "0%", "B2": "00000", "A3": "d mmmm yyyy", "B3": "mm-dd-yy"}.items():
        book.active[name].number_format = code
    expected = [("15%", "02134"), ("5 March 2024", "2024-03-05"), ("0.3", "7")]

    assert read(book) == expected
    book.epoch = MAC_EPOCH
    assert read(book) == expected


def test_a_strict_workbook_is_read(read):
    book = book_of([datetime.date(2024, 3, 5), "b"])
    book.iso_dates = True
    usual, strict = "schemas.openxmlformats.org", "purl.oclc.org/ooxml"
    changes = [
        (f"{usual}/{part}/2006/", f"{strict}/{part}/")
        for part in ("spreadsheetml", "officeDocument")
    ]

    assert read(book, changes) == [("2024-03-05", "b")]


def test_escaped_characters_are_restored(read):
    book = book_of(["one_x000D_\ntwo", "a_x0009_b _x005F_x000D_"])

    assert read(book) == [("one\ntwo", "a\tb _x000D_")]


def test_a_shared_string_is_its_runs_without_phonetic_guides(read):
    strings = (
        '<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><si><r><t>東京</t>'
        "</r><r><rPr><b/></rPr><t> is_x000D_\nbig</t></r><rPh><t>トウキョウ</t></rPh></si></sst>"
    )
    changes = [('t="n"><v>0', 't="s"><v>0')]
    changes += [("relationships/theme", "relationships/sharedStrings")]

    assert read(book_of([0, "b"]), changes, {"xl/theme/theme1.xml": strings}) == [
        ("東京 is\nbig", "b")
    ]


@pytest.mark.parametrize(
    ("kind", "saved", "text"),
    [
        (' t="str"', "<v>a</v>", "a"),
        (' t="str"', "<v></v>", ""),
        ("", "<v>2</v>", "2"),
        ("", "<v/>", None),
        ("", "", None),
        ("", "<v>0</v>", None),  # As XlsxWriter saves every formula.
    ],
)
def test_a_formula_gives_its_saved_value_or_is_refused(read, kind, saved, text):
    book = book_of(["a", 77, "=LEN(A2)"], header=["premise", "hypothesis", "length"])
    changes = [('<c r="B2" t="n"><v>77</v>', f'<c r="B2"{kind}><f>A2</f>{saved}')]

    if text is None:
        with pytest.raises(DataError, match=r"a\.xlsx:2: the hypothesis is a formula \(=A2\)"):
            read(book, changes)
    else:
        assert read(book, changes) == [("a", text)]


@pytest.mark.parametrize("stray", ["style", "text", "header", "other sheet", "merge"])
def test_a_far_off_cell_costs_nothing(read, stray):
    book, changes = book_of(PAIR), []
    sheet = book.create_sheet() if stray == "other sheet" else book.active
    if stray == "style":
        sheet["XFD1048576"].number_format = "0%"
    elif stray == "merge":
        merge = '<mergeCells><mergeCell ref="B2:XFD1048576"/></mergeCells>'
        changes = [("</sheetData>", f"</sheetData>{merge}")]
    else:
        sheet["XFD1" if stray == "header" else "XFD1048576"] = "x"

    tracemalloc.start()
    try:
        assert read(book, changes, keep_blank=True) == [PAIR]
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_blank_rows_keep_their_places_and_a_note_beside_the_table_is_no_pair(read):
    book = book_of(PAIR, [], [None, None, None, "a note"], PAIR)

    assert read(book) == [PAIR, PAIR]
    assert read(book, keep_blank=True) == [PAIR, ("", ""), ("", ""), PAIR]


def test_columns_are_numbered_as_the_sheet_numbers_them(read):
    book = book_of(header=[None, "b", None, "a"])
    book.active["XFD9"] = "x"

    assert read(book, columns={"premise": 4, "hypothesis": 2}) == [("a", "b")]
