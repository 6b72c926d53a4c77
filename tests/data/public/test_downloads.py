import functools
import hashlib
import http.server
import logging
import socket
import threading
import zipfile

import pytest

from rtezoo.data.public.downloads import DATASETS, fetch
from rtezoo.errors import DataError


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """Points every data set at a small archive on a loopback server, and returns its folder."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        for name, dataset in DATASETS.items():
            archive = folder / f"{name}.zip"
            with zipfile.ZipFile(archive, "w") as zipped:
                for member in (*dataset.members, "README.txt"):
                    zipped.writestr(member, member)
            local = dataset._replace(
                url=f"http://127.0.0.1:{server.server_port}/{archive.name}",
                sha256=hashlib.sha256(archive.read_bytes()).hexdigest(),
            )
            monkeypatch.setitem(DATASETS, name, local)
        monkeypatch.setenv("RTEZOO_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield folder
        server.shutdown()


def test_a_data_set_is_downloaded_once(served, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "rtezoo"):
        splits = fetch("multinli")

    assert [path.read_text() for path in splits] == [
        f"multinli_1.0/multinli_1.0_{split}.jsonl"
        for split in ("train", "dev_matched", "dev_mismatched")
    ]
    assert "Williams et al. 2018" in caplog.text
    cache = tmp_path / "cache" / "multinli"
    assert set(cache.iterdir()) == {*splits, cache / "multinli.zip"}

    (served / "multinli.zip").unlink()
    splits.dev.unlink()
    assert fetch("multinli").dev.is_file()


def test_a_wrong_checksum_keeps_nothing(served, tmp_path):
    (served / "snli.zip").write_text("<html>Sign in</html>")

    with pytest.raises(DataError, match="checksum"):
        fetch("snli")

    assert not list((tmp_path / "cache" / "snli").iterdir())


def test_a_failed_download_says_where_to_put_the_archive(served, monkeypatch):
    (served / "snli.zip").unlink()
    with pytest.raises(DataError, match=r"failed \(404\).*save it as .*snli\.zip"):
        fetch("snli")

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/snli.zip"
        monkeypatch.setitem(DATASETS, "snli", DATASETS["snli"]._replace(url=url))
        with pytest.raises(DataError, match="Check the network"):
            fetch("snli")


def test_an_unusable_cache_and_an_unknown_name_are_refused(tmp_path):
    (tmp_path / "cache").touch()

    with pytest.raises(DataError, match="RTEZOO_CACHE"):
        fetch("snli")
    with pytest.raises(DataError, match="Choose from: snli, multinli"):
        fetch("mnli")
