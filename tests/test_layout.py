"""What import-linter cannot hold about the tree."""

import collections
from pathlib import Path

import rtezoo


def test_no_folder_but_the_commands_has_more_than_fifteen_python_files():
    package = Path(rtezoo.__file__).parent
    sizes = collections.Counter(file.parent for file in package.rglob("*.py"))

    assert {folder for folder, size in sizes.items() if size > 15} <= {package / "cli"}
