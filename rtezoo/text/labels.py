"""Which spellings are one label, in a file and between models."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

ENTAILMENT, NEUTRAL, CONTRADICTION = "entailment", "neutral", "contradiction"
NOT_ENTAILMENT = "not_entailment"
STANDARD_LABELS = (ENTAILMENT, NEUTRAL, CONTRADICTION, NOT_ENTAILMENT)

_DECIMAL = re.compile(r"-?\d{1,18}(?:\.\d+(?:[eE][-+]?\d\d?)?|,0|[eE][-+]\d\d?)")
_ENTAILS = r"entail(?:s|ed|ing|ments?)?"
_SPELLINGS = {
    ENTAILMENT: re.compile(_ENTAILS),
    NEUTRAL: re.compile(r"neutral(?:s|ity)?"),
    CONTRADICTION: re.compile(r"contradict(?:s|ed|ing|ory|ions?)?"),
    NOT_ENTAILMENT: re.compile(rf"(?:no[nt]?|does[\W_]*not)[\W_]*{_ENTAILS}"),
}
_INITIALS = {"e": ENTAILMENT, "n": NEUTRAL, "c": CONTRADICTION}


def tidy_label(text: str) -> str:
    """Takes off outer spaces, and writes `1.0` as `1`."""
    text = text.strip()
    if _DECIMAL.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number):
        return str(int(number))
    return text


def spelling_key(label: object) -> str:
    """Returns a label without what people type differently, such as case and a full stop."""
    text = unicodedata.normalize("NFKC", str(label)).replace("\N{MINUS SIGN}", "-")
    return tidy_label(re.sub(r"(?<=\w)\.\s*$", "", text)).casefold()


def label_key(label: object) -> str:
    """Returns what all the spellings of one label have in common: `entailment` for `Entails`."""
    key = spelling_key(label)
    return next((name for name, forms in _SPELLINGS.items() if forms.fullmatch(key)), key)


def label_keys(labels: Iterable[object]) -> list[str]:
    """Returns the key of each of a set's labels. ANLI's `e`, `n` and `c` count only together."""
    keys = [*map(label_key, labels)]
    has_initials = _INITIALS.keys() <= {*keys} <= {*_INITIALS, *STANDARD_LABELS}
    return [_INITIALS.get(key, key) for key in keys] if has_initials else keys


def label_places(labels: Sequence[str], among: Sequence[str]) -> list[Any]:
    """Returns where each of `labels` stands in `among`, in its own spelling or another, or None."""
    spelled = {spelling_key(label): place for place, label in enumerate(among)}
    meant = {key: place for place, key in enumerate(label_keys(among))}
    return [
        spelled.get(spelling_key(label), meant.get(key))
        for label, key in zip(labels, label_keys(labels), strict=True)
    ]


def same_labels(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Tells whether two models' labels match one to one, in any order and spelling."""
    return len(ours) == len(theirs) and {*label_places(ours, theirs)} == {*range(len(theirs))}


def is_three_way(labels: Iterable[str]) -> bool:
    """Tells whether the labels are entailment, neutral and contradiction."""
    return sorted(label_keys(labels)) == sorted(STANDARD_LABELS[:3])
