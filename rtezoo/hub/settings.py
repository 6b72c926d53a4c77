"""From a checkpoint's JSON files to a registry name, labels and options."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rtezoo.config import MAX_TOKENS
from rtezoo.errors import UnsupportedError
from rtezoo.hub.files import CONFIG, origin, settings

_Value = TypeVar("_Value")
_ARCHITECTURES = {"bert": "bert", "roberta": "roberta", "xlm-roberta": "roberta"}
_ARCHITECTURES |= {"camembert": "roberta", "deberta-v2": "deberta"}
_ACTIVATIONS = {"gelu": "gelu", "relu": "relu"}
_ACTIVATIONS |= {"gelu_new": "gelu_tanh", "gelu_pytorch_tanh": "gelu_tanh"}
_POOLINGS = {"mean": "mean", "mean_tokens": "mean", "max": "max", "max_tokens": "max"}
_POOLINGS |= {"cls": "cls", "cls_token": "cls"}
# Settings that would change an architecture's equations: the value that we run, and the default.
_FIXED: dict[str, dict[str, tuple[Any, Any]]] = {
    "bert": {"position_embedding_type": ("absolute", "absolute"), "is_decoder": (False, False)},
    "deberta": {
        "relative_attention": (True, False),
        "position_biased_input": (False, True),
        "share_att_key": (True, False),
        "norm_rel_ebd": ("layer_norm", "none"),
        "conv_kernel_size": (0, 0),
    },
}


class Settings(NamedTuple):
    """What a checkpoint is.

    Attributes:
        model: The registry's model for it.
        is_bare: Whether it is an encoder alone, which was trained for no task.
        first_position: The row of its table of positions that a first token takes.
        lowers_case: Whether text is lower-cased before its tokenizer.
    """

    model: str
    labels: tuple[str, ...]
    options: dict[str, Any]
    is_bare: bool
    first_position: int
    lowers_case: bool


def read_settings(path: Path) -> Settings:
    try:
        return _read(path)
    except UnsupportedError as error:
        raise UnsupportedError(f"{origin(path)['name']}: {error}") from None


def _read(path: Path) -> Settings:
    config, sentence = settings(path, CONFIG), settings(path, "sentence_bert_config.json")
    family = _choose("architecture", config.get("model_type"), _ARCHITECTURES)
    first = config.get("pad_token_id", 1) + 1 if family == "roberta" else 0
    options = _encoder(config, family, first)
    length = sentence.get("max_seq_length")
    length = length or settings(path, "tokenizer_config.json").get("model_max_length")
    options["max_tokens"] = int(min(length or MAX_TOKENS, options["positions"], MAX_TOKENS))
    modules = {m["type"].rpartition(".")[2]: m["path"] for m in settings(path, "modules.json")}
    for module in modules:
        _choose("module", module, dict.fromkeys(["Transformer", "Pooling", "Normalize"]))
    extra = settings(path, "config_sentence_transformers.json")
    if prompt := extra.get("prompts", {}).get(extra.get("default_prompt_name")):
        raise UnsupportedError(f"it puts {prompt!r} before every text, which is not supported.")

    labels: tuple[str, ...] = ()
    model, is_bare = "bi_encoder", False
    if "Pooling" in modules:
        options |= _embedder(settings(path, f"{modules['Pooling']}/{CONFIG}"), extra)
        options["normalize"] = "Normalize" in modules
    elif any(a.endswith("ForSequenceClassification") for a in config.get("architectures") or ()):
        model, labels, head = _classifier(config, extra, family)
        options |= head
    else:
        is_bare = True
    return Settings(model, labels, options, is_bare, first, bool(sentence.get("do_lower_case")))


def _encoder(config: Mapping[str, Any], family: str, first_position: int) -> dict[str, Any]:
    units = config["hidden_size"]
    fixed = _FIXED.get(family, _FIXED["bert"]) | {"embedding_size": (units, units)}
    for name, (ours, default) in fixed.items():
        _choose(name, config.get(name, default), {ours: None})
    options = {
        "layers": config["num_hidden_layers"],
        "units": units,
        "heads": config["num_attention_heads"],
        "hidden": config["intermediate_size"],
        "activation": _choose("activation", config.get("hidden_act", "gelu"), _ACTIVATIONS),
        "positions": config.get("max_position_embeddings", 512) - first_position,
        "segments": min(2, config.get("type_vocab_size", 0 if family == "deberta" else 2)),
        "epsilon": config.get("layer_norm_eps", 1e-7 if family == "deberta" else 1e-12),
        "tune_vectors": False,
    }
    if family == "deberta":
        terms = config.get("pos_att_type") or []
        terms = terms.split("|") if isinstance(terms, str) else terms
        _choose("pos_att_type", "|".join(sorted(terms)), {"c2p|p2c": None})
        if (buckets := config.get("position_buckets", -1)) < 2:
            raise UnsupportedError("it has no position_buckets, as DeBERTa-v3 does.")
        options["distances"] = buckets
        if config.get("max_relative_positions", -1) > 0:
            options["positions"] = config["max_relative_positions"]
    return options


def _classifier(
    config: Mapping[str, Any], extra: Mapping[str, Any], family: str
) -> tuple[str, tuple[str, ...], dict[str, Any]]:
    names = config.get("id2label") or {
        str(n): f"LABEL_{n}" for n in range(config.get("num_labels", 2))
    }
    pooler = config.get("pooler_hidden_act", "gelu") if family == "deberta" else "tanh"
    options = {"pooler": _choose("pooler", pooler, {"gelu": "gelu", "tanh": "tanh"})}
    if len(names) > 1:
        kind = config.get("problem_type") or "single_label_classification"
        _choose("problem_type", kind, {"single_label_classification": None})
        return "cross_encoder", tuple(names[str(n)] for n in range(len(names))), options
    named = (
        extra.get("activation_fn")
        or config.get("sentence_transformers", {}).get("activation_fn")
        or config.get("sbert_ce_default_activation_function")
        or ("Identity" if config.get("problem_type") == "regression" else "Sigmoid")
    )
    scores = {"Identity": "logit", "Sigmoid": "sigmoid"}
    options["score"] = _choose("activation_fn", named.rpartition(".")[2], scores)
    return "cross_encoder_ranker", (), options


def _embedder(pooling: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    modes = pooling.get("pooling_mode") or [
        name.removeprefix("pooling_mode_")
        for name, is_on in pooling.items()
        if name.startswith("pooling_mode_") and is_on
    ]
    similarity = extra.get("similarity_fn_name") or "cosine"
    return {
        "pooling": _choose(
            "pooling", modes if isinstance(modes, str) else "+".join(modes), _POOLINGS
        ),
        "similarity": _choose("similarity", similarity, {"cosine": "cosine", "dot": "dot"}),
    }


def _choose(what: str, theirs: Any, ours: Mapping[Any, _Value]) -> _Value:
    if theirs not in ours:
        supported = ", ".join(map(str, ours))
        raise UnsupportedError(f"its {what} is {theirs!r}, and rtezoo supports: {supported}.")
    return ours[theirs]
