"""The files in which a run folder keeps a Keras model."""

import gzip
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rtezoo import registry
from rtezoo.export import compact
from rtezoo.models.base import PairModel
from rtezoo.models.protocols import HasMembers
from rtezoo.runtime import folder
from rtezoo.runtime.folder import COMPACT_WEIGHTS, MEMBERS, TOKENIZER, VOCABULARY, WEIGHTS


def write(path: Path, model: Any, is_compact: bool = False) -> dict[str, Any]:
    """Writes the weights and vocabulary, or the members. Returns the manifest's entries."""
    config = model.get_config()
    entries = {"model": config["name"], "labels": config["labels"], "options": config["options"]}
    if isinstance(model, HasMembers):
        for number, member in enumerate(model.members):
            (place := path / MEMBERS / str(number)).mkdir(parents=True)
            folder.write_manifest(place, write(place, member), {})
        return entries
    if config["tokenizer"]:
        (path / TOKENIZER).write_bytes(gzip.compress(config["tokenizer"].encode(), 6, mtime=0))
    else:
        vocabulary = {"pretrained": config["pretrained"], "words": config["vocabulary"]}
        folder.write_json(path / VOCABULARY, vocabulary)
    if is_compact:
        compact.write(model, path / COMPACT_WEIGHTS)
    else:
        model.save_weights(path / WEIGHTS)
    return entries | {"temperature": config["temperature"]}


def read(path: Path, manifest: Mapping[str, Any], truncate: bool) -> PairModel:
    builder = registry.builder_of(manifest["model"])
    if manifest["model"] in registry.ENSEMBLES:
        options = builder.Options(**manifest["options"])
        places = (path / MEMBERS / str(number) for number in range(len(options.weights)))
        return builder(options, [read(p, folder.read_manifest(p), truncate) for p in places])
    if (path / TOKENIZER).exists():
        tokenizer = gzip.decompress((path / TOKENIZER).read_bytes()).decode()
        vocabulary: Mapping[str, Any] = {"words": (), "pretrained": 0}
    else:
        tokenizer, vocabulary = "", folder.read_json(path / VOCABULARY)
    model = builder.from_own_config(
        {
            "name": manifest["model"],
            "labels": manifest["labels"],
            "options": manifest["options"] | ({"truncate": True} if truncate else {}),
            "temperature": manifest["temperature"],
            "vocabulary": vocabulary["words"],
            "pretrained": vocabulary["pretrained"],
            "tokenizer": tokenizer,
        }
    )
    if (path / COMPACT_WEIGHTS).exists():
        compact.read(model, path / COMPACT_WEIGHTS)
    else:
        model.load_weights(path / WEIGHTS)
    return model
