"""Downloads public data sets once, checks them and keeps them in a cache."""

import os
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from rtezoo.errors import DataError
from rtezoo.progress import log


class Files(NamedTuple):
    """The files of a data set."""

    train: Path
    dev: Path
    test: Path


class Dataset(NamedTuple):
    """A zip archive, and its members for train, dev and test."""

    url: str
    sha256: str
    members: tuple[str, ...]
    credit: str
    task: str = "entailment"


DATASETS = {
    "snli": Dataset(
        url="https://nlp.stanford.edu/projects/snli/snli_1.0.zip",
        sha256="afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e",
        members=tuple(f"snli_1.0/snli_1.0_{split}.jsonl" for split in ("train", "dev", "test")),
        credit="Bowman et al. 2015; CC BY-SA 4.0",
    ),
    "multinli": Dataset(
        url="https://cims.nyu.edu/~sbowman/multinli/multinli_1.0.zip",
        sha256="049f507b9e36b1fcb756cfd5aeb3b7a0cfcb84bf023793652987f7e7e0957822",
        members=tuple(
            f"multinli_1.0/multinli_1.0_{split}.jsonl"
            for split in ("train", "dev_matched", "dev_mismatched")
        ),
        credit="Williams et al. 2018; mostly under the terms of the OANC",
    ),
    "wikiqa": Dataset(
        url="https://download.microsoft.com/download/E/5/f/"
        "E5FCFCEE-7005-4814-853D-DAA7C66507E0/WikiQACorpus.zip",
        sha256="467c13f9e104552c0a9c16f41836ca8d89f9c0cc4b6e4355e104d5c3109ffa45",
        members=tuple(f"WikiQACorpus/WikiQA-{split}.tsv" for split in ("train", "dev", "test")),
        credit="Yang, Yih and Meek 2015; Microsoft Research Data License Agreement",
        task="ranking",
    ),
}


def fetch(name: str, task: str = "entailment") -> Files:
    """Returns the files of a data set in `DATASETS`, downloading it unless it is cached."""
    names = [each for each, dataset in DATASETS.items() if dataset.task == task]
    if name not in names:
        raise DataError(
            f"`data`: {name!r} is no {task} data set. Choose from: {', '.join(names)}. To learn "
            "from a file of your own, give it as `train`."
        )
    dataset = DATASETS[name]
    folder = cache_folder() / name
    paths = [folder / Path(member).name for member in dataset.members]
    try:
        if not all(path.is_file() for path in paths):
            folder.mkdir(parents=True, exist_ok=True)
            _extract(_download(name, dataset, folder), dataset.members, paths)
    except OSError as error:
        raise DataError(
            f"{folder}: cannot store {name} there ({error.strerror or error}). Free some space, "
            "or set RTEZOO_CACHE to another folder."
        ) from error
    return Files(*paths)


def cache_folder() -> Path:
    """Returns `RTEZOO_CACHE`, or else this platform's cache folder for rtezoo."""
    import pooch

    return Path(os.environ.get("RTEZOO_CACHE") or pooch.os_cache("rtezoo")).expanduser()


def _download(name: str, dataset: Dataset, folder: Path) -> Path:
    import pooch
    import requests

    archive = folder / dataset.url.rpartition("/")[2]
    if not archive.exists():
        log.info("Downloading %s (%s) from %s to %s", name, dataset.credit, dataset.url, folder)
    by_hand = f"download it by other means and save it as {archive}"
    pooch_log = pooch.get_logger()
    was_disabled, pooch_log.disabled = pooch_log.disabled, True  # It would repeat the notice.
    try:
        pooch.retrieve(dataset.url, f"sha256:{dataset.sha256}", fname=archive.name, path=folder)
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else error.response.status_code
        raise DataError(
            f"{dataset.url}: the download failed ({cause}). Check the network, or {by_hand}."
        ) from error
    except ValueError as error:
        raise DataError(
            f"{dataset.url}: what arrived does not have the SHA-256 checksum {dataset.sha256}, "
            f"and was deleted. Try again, or {by_hand}."
        ) from error
    finally:
        pooch_log.disabled = was_disabled
    return archive


def _extract(archive: Path, members: tuple[str, ...], paths: list[Path]) -> None:
    """Unpacks beside the cache and then renames, so that a file there is always whole."""
    log.info("Unpacking %s", archive.name)
    with zipfile.ZipFile(archive) as zipped, tempfile.TemporaryDirectory(dir=archive.parent) as tmp:
        for member, path in zip(members, paths, strict=True):
            partial = Path(tmp, path.name)
            with zipped.open(member) as packed, partial.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            partial.replace(path)
