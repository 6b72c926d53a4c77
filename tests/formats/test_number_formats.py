import pytest
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.datetime import WINDOWS_EPOCH

from rtezoo.formats.number_formats import displayed

MOMENT = 45356.58857  # Tuesday 5 March 2024, 14:07:32.448

SHOWN = [
    (0.15, "0%", "15%"),
    (0.145, "0%", "15%"),
    (-0.0725, "0.00%", "-7.25%"),
    (2134, "00000", "02134"),
    (21341234, "00000\\-0000", "02134-1234"),
    (5551234, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "555-1234"),
    (2125551234, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(212) 555-1234"),
    (1234567.895, "#,##0.00", "1,234,567.90"),
    (-5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($5.00)"),
    (-5, '"$"0', "-$5"),
    (1999.5, "#,##0.00\\ [$€-407]", "1,999.50 €"),
    (12.5, BUILTIN_FORMATS[43], "12.50"),
    (-0.15, "0", "0"),
    (0.5, "#.0#", ".5"),
    (1500000, '0.0,,"M"', "1.5M"),
    (3.25, 'General" kg"', "3.25 kg"),
    (0, '"yes";;"no"', "no"),
    (99960, "0.00E+00", "1.00E+05"),
    (0.00012, "##0.0E+0", "120.0E-6"),
    (1.5, "# ?/?", "1 1/2"),
    (0.3333, "# ??/??", "1/3"),
    (2.25, "# ?/8", "2 2/8"),
    (0.3, "# ??/100", "30/100"),
    (MOMENT, "yyyy\\-mm\\-dd", "2024-03-05"),
    (MOMENT, "DD/MM/YY;@", "05/03/24"),
    (MOMENT, "d-mmm", "5-Mar"),
    (MOMENT, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "Tuesday, March 05, 2024"),
    (MOMENT, "m/d/yyyy h:mm AM/PM", "3/5/2024 2:07 PM"),
    (MOMENT, "mm:ss.0", "07:32.4"),
    (0.5, "h:mm:ss", "12:00:00"),
    (1.5, "[h]:mm", "36:00"),
    (0.15, "General", 0.15),
    (0, BUILTIN_FORMATS[41], 0),
    (1, ";;;", 1),
    (1e300, "yyyy", 1e300),
]


@pytest.mark.parametrize(("number", "code", "shown"), SHOWN)
def test_a_number_is_written_as_its_cell_shows_it(number, code, shown):
    assert displayed(number, code, WINDOWS_EPOCH) == shown
