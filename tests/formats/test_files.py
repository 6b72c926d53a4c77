import os
import stat
from pathlib import Path

import pytest

from rtezoo.errors import ConfigError, DataError
from rtezoo.formats.files import check_output, local_path, replacing


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old.csv").write_text("old")
    return tmp_path / "old.csv"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_an_existing_file_needs_overwrite(old, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))

    assert check_output("~/new.csv", False) == tmp_path / "new.csv"
    assert check_output(old, True, [None, [("a", "b")], "word " * 999, "\0", "~nobody-"]) == old
    with pytest.raises(ConfigError, match=r"old\.csv exists.*`overwrite=True`"):
        check_output("~/old.csv", False)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_the_output(old, tmp_path, link):
    link(old, other := tmp_path / "other.csv")

    for out, source in [(old, old), (other, str(old)), (old, other)]:
        with pytest.raises(ConfigError, match="would replace the input"):
            check_output(out, True, [source])


@pytest.mark.parametrize("name", ["gs://bucket/x.csv", Path("gs://bucket/x.csv")])
def test_an_address_is_not_taken_for_a_folder(name):
    for check in (local_path, lambda path: check_output(path, True)):
        with pytest.raises(ConfigError, match=r"gs://bucket/x\.csv is an address"):
            check(name)


@pytest.mark.parametrize("name", ["run:1/a.csv", "C:/a.csv", "runs/gs:/a.csv"])
def test_a_colon_alone_makes_no_address(name):
    assert local_path(name) == Path(name)


@pytest.mark.parametrize("permissions", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode(old, permissions):
    old.chmod(permissions)

    with replacing(old) as partial:
        partial.write_text("new")
        assert not mode(partial) & ~permissions

    assert (old.read_text(), mode(old)) == ("new", permissions)


def test_a_new_file_gets_the_usual_mode(old, tmp_path):
    with replacing(tmp_path / "new.csv") as partial:
        partial.write_text("new")

    assert mode(tmp_path / "new.csv") == mode(old)


def test_a_link_is_written_through(old, tmp_path):
    (link := tmp_path / "link.csv").symlink_to(old)

    with replacing(link) as partial:
        partial.write_text("new")

    assert link.is_symlink() and old.read_text() == "new"


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")

    with pytest.raises(DataError, match="a pipe"):
        check_output(tmp_path / "pipe.csv", True)
