"""Options: frozen dataclasses that describe and validate themselves."""

import contextlib
import dataclasses
import math
import numbers
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from rtezoo.errors import ConfigError, suggest

NLI_LABELS = ("entailment", "neutral", "contradiction")
MAX_TOKENS, MAX_BYTES = 4096, 2**20  # Of one text.
EMPTY = "<empty>"  # The one token of a text that has none. No text is ever split into it.
TRUNCATE = "Cut a text that is longer than the model reads, and do not refuse it."
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def option(
    default: Any, meaning: str, *, least: float = 0, below: float = math.inf, most: float = math.inf
) -> Any:
    """Declares a field of an `Options` class. The keywords bound a number."""
    bounds = {"least": least, "below": below, "most": most}
    return dataclasses.field(default=default, metadata={"meaning": meaning, **bounds})


@dataclass(frozen=True)
class Options:
    """A set of options. Values may be given as text, as on the command line."""

    def __post_init__(self) -> None:
        kinds = typing.get_type_hints(type(self))
        for field in dataclasses.fields(self):
            value = _checked(field, kinds[field.name], getattr(self, field.name))
            object.__setattr__(self, field.name, value)

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """Takes this class's options from `values` and leaves the others."""
        return cls(**{name: values[name] for name in cls.names() if name in values})

    def describe(self) -> list[dict[str, Any]]:
        """Returns the name, value, meaning and choices of each option."""
        kinds = typing.get_type_hints(type(self))
        return [
            {
                "name": field.name,
                "default": getattr(self, field.name),
                "meaning": field.metadata.get("meaning", ""),
                "choices": list(typing.get_args(kinds[field.name])),
            }
            for field in dataclasses.fields(self)
        ]


@dataclass(frozen=True)
class TextOptions(Options):
    """What every model that tokenises takes."""

    truncate: bool = option(False, TRUNCATE)


@dataclass(frozen=True)
class Fitting(Options):
    """What every way of fitting a model takes."""

    seed: int = option(0, "Seed of every random choice: the same seed repeats a run.", below=2**31)
    hold_out: float = option(
        0.1, "Share of the training pairs kept for dev when none is given.", least=0.001, below=1
    )


@dataclass(frozen=True)
class ClassWeighting(Fitting):
    """What fitting a classifier takes."""

    class_weights: Literal["none", "balanced"] = option(
        "none", "With balanced, every label weighs the same in the loss, however rare."
    )


@dataclass(frozen=True)
class Training(Fitting):
    """What the gradient loop takes."""

    epochs: int = option(10, "Most passes over the training pairs.", least=1)
    patience: int = option(3, "Stop after this many epochs without a better dev score.", least=1)
    batch_size: int = option(
        128, "Pairs per step, over all devices; for a ranker, questions.", least=1
    )
    min_steps: int = option(0, "Small data gets smaller batches, for this many steps an epoch.")
    optimizer: Literal["adam", "muon", "adadelta", "rmsprop", "sgd"] = option(
        "adam", "The update rule."
    )
    learning_rate: float = option(1e-3, "Learning rate of the first step.", least=1e-12)
    warmup: float = option(0.0, "Share of all steps over which the rate first rises.", below=1)
    anneal: bool = option(False, "Lower the rate in a straight line, to zero after the last epoch.")
    decay: float = option(1.0, "Multiply the rate by this after each epoch.", least=1e-3)
    shrink: float = option(1.0, "Divide the rate by this when dev does not improve.", least=1)
    min_learning_rate: float = option(0.0, "Stop when decay and shrink take the rate below this.")
    clip_norm: float = option(0.0, "Largest norm of the whole gradient; 0 does not clip.")
    l2: float = option(0.0, "Adds l2/2 times the squared weights, word vectors apart, to the loss.")
    weight_decay: float = option(
        0.0, "Share by which kernels shrink at each step; it falls as the rate does.", below=1
    )
    averaging: float = option(
        0.0, "Score and keep a moving average of the weights over this many epochs; 0 is off."
    )
    teacher_weight: float = option(
        0.8, "The teacher's share of the loss, where there is a label too.", most=1
    )
    precision: Literal["auto", "float32", "mixed_bfloat16", "mixed_float16"] = option(
        "float32",
        "What the training steps compute in; auto takes bfloat16 on a processor that has it. The "
        "run itself is always float32.",
    )
    score_start: bool = option(
        False, "Score dev before training, and keep the start if it is best."
    )
    memory_gb: float = option(
        4.0, "Memory to keep within on each device, by running a step in parts.", least=1e-6
    )
    checkpoint_seconds: float = option(60.0, "Time between checkpoints within an epoch.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.learning_rate < self.min_learning_rate:
            raise ConfigError(
                f"learning_rate ({self.learning_rate:g}) is below min_learning_rate "
                f"({self.min_learning_rate:g}), so no step would be taken. Lower the second."
            )


@dataclass(frozen=True)
class ClassifierTraining(Training, ClassWeighting):
    """What the gradient loop takes to train a classifier."""

    label_smoothing: float = option(0.0, "Share of each target spread over all labels.", below=1)
    teacher_temperature: float = option(
        2.0, "Both models' logits are divided by this to be compared.", least=0.01
    )


@dataclass(frozen=True)
class RankerTraining(Training):
    """What the gradient loop takes to train a ranker."""

    loss: Literal["hinge", "softmax", "in_batch"] = option(
        "hinge", "With in_batch, a softmax takes in the answers of the batch's other questions."
    )
    margin: float = option(
        0.15, "By how much a right answer should outscore a wrong one; a softmax's temperature."
    )
    teacher_temperature: float = option(
        0.5, "A teacher's scores are divided by this many of their deviations.", least=0.01
    )
    hardest: bool = option(False, "Learn from the best-scored wrong answer, not from their mean.")
    negatives: int = option(50, "Top up a question's wrong answers to this many, from the others'.")
    hard_negatives: float = option(
        0.0, "Share of that top-up drawn from the 100 answers that BM25 likes best.", most=1
    )
    most_own: int = option(
        1000, "Most of a question's own right answers, and of its wrong ones, in a step.", least=1
    )
    occam_floor: float = option(0.05, "λ_q, the least weight of the Occam penalty, if it is on.")
    dev_questions: int = option(0, "Score only this many dev questions each epoch; 0 is all.")
    questions: Literal["answerable", "clean", "all"] = option(
        "answerable", "Score the questions with a right answer, those with a wrong one too, or all."
    )


def refuse_unknown(given: Iterable[str], known: Iterable[str], owner: str) -> None:
    """Raises for the first name in `given` that is not an option of `owner`."""
    known = list(known)
    for name in given:
        if name not in known:
            raise ConfigError(f"{owner} has no option {name!r}. {suggest(str(name), known)}")


def _checked(field: dataclasses.Field[Any], kind: Any, value: Any) -> Any:
    """Returns `value` as the field's type, or raises."""
    problem = f"Option {field.name} cannot be {value!r}."
    word = str(value).strip().lower()
    if typing.get_origin(kind) is Literal:
        if word not in typing.get_args(kind):
            raise ConfigError(f"{problem} {suggest(word, typing.get_args(kind))}")
        return word
    if kind is bool:
        if word not in _SWITCHES:
            raise ConfigError(f"{problem} Give true or false.")
        return _SWITCHES[word]
    if kind not in (int, float):
        return value
    least, below = field.metadata.get("least", -math.inf), field.metadata.get("below", math.inf)
    most = field.metadata.get("most", math.inf)
    if isinstance(value, str | numbers.Real):
        with contextlib.suppress(ValueError):
            number = float(word)
            if least <= number <= most and number < below and kind(number) == number:
                return kind(number)
    noun = "a whole number" if kind is int else "a number"
    upper = f" and below {below}" if below < math.inf else ""
    upper += f" and at most {most}" if most < math.inf else ""
    raise ConfigError(f"{problem} Give {noun} of at least {least}{upper}.")
