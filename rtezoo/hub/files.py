"""Finds a checkpoint's files."""

import json
import os
import re
from pathlib import Path
from typing import Any

from rtezoo.errors import ConfigError, RunError

CONFIG, TOKENIZER = "config.json", "tokenizer.json"
WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")
_SETTINGS = (
    CONFIG,
    "tokenizer_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    f"*_Pooling/{CONFIG}",
)
_ADDRESS = re.compile(r"hf:/+(.*)")  # A `Path` keeps only one of the slashes.


def is_address(name: object) -> bool:
    """Whether `name` is `hf://OWNER/NAME[@REVISION]`."""
    return isinstance(name, str | os.PathLike) and bool(_ADDRESS.match(os.fspath(name)))


def repository(address: str | os.PathLike[str]) -> tuple[str, str | None]:
    """Returns an address's `OWNER/NAME`, and any revision."""
    name, _, revision = _ADDRESS.sub(r"\1", os.fspath(address)).partition("@")
    return name.rstrip("/"), revision or None


def is_checkpoint(path: Path) -> bool:
    return (path / CONFIG).is_file()


def download(address: str | os.PathLike[str], *, settings_only: bool = False) -> Path:
    """Returns the folder in Hugging Face's cache, having fetched what it lacks."""
    import huggingface_hub.utils
    from huggingface_hub import errors

    name, revision = repository(address)

    class Bar(huggingface_hub.utils.tqdm):
        """Shows only while there is a wait."""

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"delay": 1, "leave": False})

    patterns = [*_SETTINGS] if settings_only else [*_SETTINGS, TOKENIZER, *WEIGHTS]
    try:
        found = huggingface_hub.snapshot_download(
            name, revision=revision, allow_patterns=patterns, tqdm_class=Bar
        )
    except errors.HFValidationError as error:
        raise ConfigError(f"{address}: expected hf://OWNER/NAME or NAME@REVISION.") from error
    except (OSError, errors.HfHubHTTPError) as error:
        raise RunError(
            f"{address}: cannot get it from Hugging Face or its cache here. Check the name, the "
            f"network and, for a private model, HF_TOKEN.\n{str(error).strip().splitlines()[0]}"
        ) from error
    return Path(found)


def origin(path: Path) -> dict[str, str]:
    """Returns the name and, for a folder in Hugging Face's cache, the revision of a checkpoint."""
    match path.absolute().parts:
        case (*_, cached, "snapshots", revision) if cached.startswith("models--"):
            name = cached.removeprefix("models--").replace("--", "/")
            return {"name": f"hf://{name}", "revision": revision}
    return {"name": path.absolute().name}


def settings(path: Path, name: str) -> Any:
    """Returns a JSON file of the checkpoint, or nothing if it has none."""
    return json.loads((path / name).read_bytes()) if (path / name).is_file() else {}
