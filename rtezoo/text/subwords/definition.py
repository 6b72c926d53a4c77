"""What a parsed `tokenizer.json` says, without TensorFlow."""

import json
import string
from collections.abc import Iterable
from typing import Any, NamedTuple

import tokenizers

from rtezoo.errors import UnsupportedError


class Template(NamedTuple):
    """The special tokens around texts: `start A middle B end` for a pair, `start A end` for one.

    Attributes:
        second_type: The type id of `B` and `end` in a pair. Every other token's is 0.
    """

    start: tuple[int, ...]
    middle: tuple[int, ...]
    end: tuple[int, ...]
    second_type: int


def template(definition: dict) -> Template:
    """Reads the post-processor."""
    processors = [
        step for step in steps(definition.get("post_processor")) if step["type"] != "ByteLevel"
    ]  # ByteLevel only moves offsets.
    match processors:
        case []:
            return Template((), (), (), 1)
        case [{"type": "BertProcessing", "cls": [_, start], "sep": [_, end]}]:
            return Template((start,), (end,), (end,), 1)
        case [{"type": "RobertaProcessing", "cls": [_, start], "sep": [_, end]}]:
            return Template((start,), (end, end), (end,), 0)
        case [{"type": "TemplateProcessing"} as processor]:
            return _spelled_template(processor)
    raise unsupported(
        "post-processor",
        " + ".join(step["type"] for step in processors),
        ["BertProcessing", "RobertaProcessing", "TemplateProcessing"],
    )


def _spelled_template(processor: dict) -> Template:
    def spell(form: str) -> list[tuple[Any, int]]:
        """Returns each special token's id, or each text's letter, with its type id."""
        return [
            (token, item["type_id"])
            for entry in processor[form]
            for kind, item in entry.items()
            for token in (
                [item["id"]]
                if kind == "Sequence"
                else processor["special_tokens"][item["id"]]["ids"]
            )
        ]

    single, pair = spell("single"), spell("pair")
    tokens, types = [token for token, _ in pair], [type_id for _, type_id in pair]
    if [token for token in tokens if isinstance(token, str)] == ["A", "B"]:
        a, b = tokens.index("A"), tokens.index("B")
        start, middle, end = tokens[:a], tokens[a + 1 : b], tokens[b + 1 :]
        one_text = [(token, 0) for token in (*start, "A", *end)]
        if single == one_text and types == [0] * b + [types[b]] * (len(types) - b):
            return Template(tuple(start), tuple(middle), tuple(end), types[b])
    raise unsupported(
        "template",
        f"{single} and {pair}",
        ["`start A end` and `start A middle B end`, with type 0 before B"],
    )


def library_tokenizer(definition: dict) -> tokenizers.Tokenizer:
    """Returns the `tokenizers` library's tokenizer, with no padding and no truncation.

    No text makes it give a special token, but for the unknown one. That lasts if it is saved.
    """
    plain = {"model": plain_model(definition), "added_tokens": []}
    return tokenizers.Tokenizer.from_str(
        json.dumps(definition | plain | {"padding": None, "truncation": None})
    )


def plain_model(definition: dict) -> dict:
    """Returns the model, with its type, and with special tokens respelled so that no text has one.

    Each gets a space in front, and no word has a space once it is pre-tokenized.
    """
    model, added = definition["model"], definition.get("added_tokens") or []
    for token in added:
        if not token["special"]:
            raise unsupported("added token", token["content"], ["special tokens"])
    hidden = {token["content"]: " " + token["content"] for token in added}
    model = model | {"type": _model_type(model)}
    if model["type"] == "Unigram":
        model["vocab"] = list(model["vocab"])
        for place, (piece, score) in enumerate(model["vocab"]):
            if piece in hidden:
                model["vocab"][place] = [hidden[piece], score]
        return model
    model["vocab"] = {hidden.get(piece, piece): place for piece, place in model["vocab"].items()}
    if model.get("unk_token") in hidden:
        model["unk_token"] = hidden[model["unk_token"]]
    if model["type"] == "BPE":
        pairs = (pair.split(" ") if isinstance(pair, str) else pair for pair in model["merges"])
        model["merges"] = [(a, b) for a, b in pairs if hidden.keys().isdisjoint((a, b, a + b))]
        model["dropout"] = None
    return model


def _model_type(model: dict) -> str:
    """Files from before 2021 leave the type out."""
    marks = {"merges": "BPE", "unk_id": "Unigram", "max_input_chars_per_word": "WordPiece"}
    return model.get("type") or next((marks[key] for key in marks if key in model), "WordLevel")


def steps(part: dict | None) -> list[dict]:
    """Lists the steps of a normalizer, pre-tokenizer or post-processor, opening any Sequence."""
    if part is None:
        return []
    if part["type"] != "Sequence":
        return [part]
    (inner,) = (value for key, value in part.items() if key != "type")
    return [step for item in inner for step in steps(item)]


def require_steps(model: dict, pre_tokenizers: list[dict], *supported: str) -> None:
    """Refuses pre-tokenizers whose names, joined by ` + `, are not among the `supported`."""
    names = " + ".join(step["type"] for step in pre_tokenizers)
    if names not in supported:
        raise unsupported(f"{model['type']} pre-tokenizer", names or None, supported)


def require(part: dict, **supported: object) -> None:
    """Refuses a part that sets one of these options to another value."""
    for option, value in supported.items():
        if part.get(option) not in (None, value):
            raise unsupported(
                f"{part['type']} option", f"{option}={part[option]}", [f"{option}={value}"]
            )


def unsupported(what: str, name: object, supported: Iterable[str]) -> UnsupportedError:
    """Returns the error for a part of the file that cannot be followed exactly."""
    return UnsupportedError(
        f"tokenizer.json has the {what} {name!r}, which is not supported. Use a checkpoint with: "
        f"{', '.join(supported)}."
    )


def piece_count(definition: dict) -> int:
    """Returns one more than the greatest id."""
    pieces = definition["model"]["vocab"]
    ids = [token["id"] for token in definition.get("added_tokens") or []]
    return 1 + max([*ids, max(pieces.values()) if isinstance(pieces, dict) else len(pieces) - 1])


def of_words(words: Iterable[str]) -> dict:
    """Returns an uncased WordPiece tokenizer of `words`, which spells others letter by letter."""
    normalizer, special = tokenizers.normalizers.BertNormalizer(), ["[UNK]", "[CLS]", "[SEP]"]
    words = [*map(normalizer.normalize_str, words)]
    letters = sorted(
        {*string.ascii_lowercase, *string.digits, *string.punctuation, *"".join(words)}
    )
    pieces = dict.fromkeys([*special, *letters, *(f"##{letter}" for letter in letters), *words])
    model = tokenizers.models.WordPiece({piece: n for n, piece in enumerate(pieces)})
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.add_special_tokens(special)
    return json.loads(tokenizer.to_str())
