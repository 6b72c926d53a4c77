import pytest

from rtezoo.cli.messages import InFlags
from rtezoo.errors import argument


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Give `dev`, or `overwrite=True`.", "Give --dev, or --overwrite."),
        (argument("label_map", {"a": "b", -1: "-"}), "--label_map=a:b,-1:-"),
        (argument("label_map", {"not sure": "NAME"}), "--label_map='not sure:NAME'"),
        ("`negatives=N` or `learning_rate=0.01`", "--set=negatives=N or --set=learning_rate=0.01"),
        ("Use `rank`.", "Use `rank`."),
    ],
)
def test_a_python_argument_becomes_a_flag_that_a_shell_takes(message, expected):
    assert InFlags(["dev", "overwrite", "label_map", "set"])(message) == expected
