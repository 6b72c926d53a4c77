"""The transfer tasks: where each one's examples are, and which protocol scores them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from rtezoo.analysis.transfer import protocols
from rtezoo.analysis.transfer.retrieval import RECALLS, retrieval
from rtezoo.data.columns import plain_name
from rtezoo.data.public import senteval
from rtezoo.data.public.senteval import LATIN, file_per_label, line_per_example
from rtezoo.errors import ConfigError, suggest


class Task(NamedTuple):
    """`shown` names the scores that a table shows. `alias` is SentEval's name, if it differs."""

    read: senteval.Reader
    protocol: Callable[[protocols.Splits, int], protocols.Scores]
    shown: tuple[str, ...] = ("accuracy",)
    alias: str = ""


def _files(pattern: str, **parts: str) -> dict[str, str]:
    usual = {split: split for split in ("train", "dev", "test")}
    return {split: pattern.format(part) for split, part in (parts or usual).items()}


_CELL, _SCORE = r"[^\t]*", r"\d(?:\.\d+)?"
_PAIR = rf"(?P<a>{_CELL})\t(?P<b>{_CELL})"
_SICK = _files("SICK/SICK_{}.txt", train="train", dev="trial", test="test_annotated")
_STS14 = ("deft-forum", "deft-news", "headlines", "images", "OnWN", "tweet-news")
_CORRELATIONS = ("pearson", "spearman")
_RETRIEVED = [*(f"r_at_{k}" for k in RECALLS), "median_rank"]

TASKS = {
    "MR": Task(file_per_label("MR/rt-polarity.neg", "MR/rt-polarity.pos"), protocols.nested),
    "CR": Task(file_per_label("CR/custrev.neg", "CR/custrev.pos"), protocols.nested),
    "SUBJ": Task(file_per_label("SUBJ/subj.objective", "SUBJ/subj.subjective"), protocols.nested),
    "MPQA": Task(file_per_label("MPQA/mpqa.neg", "MPQA/mpqa.pos"), protocols.nested),
    "SST-2": Task(
        line_per_example(_files("SST/binary/sentiment-{}"), r"(?P<a>.*)\t(?P<gold>[01])"),
        protocols.tuned_on_dev,
    ),
    "SST-5": Task(
        line_per_example(_files("SST/fine/sentiment-{}"), r"(?P<gold>[0-4]) (?P<a>.*)"),
        protocols.tuned_on_dev,
    ),
    "TREC": Task(
        line_per_example(
            _files("TREC/{}.label", train="train_5500", test="TREC_10"),
            r"(?P<gold>ABBR|DESC|ENTY|HUM|LOC|NUM):\S+ (?P<a>.*)",
            code_page=LATIN,
        ),
        protocols.tuned_by_folds,
    ),
    "GoEmotions": Task(
        line_per_example(
            _files("GoEmotions/{}.tsv", train="dev", test="test"),
            rf"(?P<a>{_CELL})\t(?P<gold>\d+(?:,\d+)*)\t{_CELL}",
        ),
        protocols.multi_label,
        ("micro_f1", "mean_ap"),
    ),
    "MRPC": Task(
        line_per_example(
            _files("MRPC/msr_paraphrase_{}.txt", train="train", test="test"),
            rf"(?P<gold>[01])\t{_CELL}\t{_CELL}\t{_PAIR}",
        ),
        protocols.tuned_by_folds,
        ("accuracy", "f1"),
    ),
    "SICK-E": Task(
        line_per_example(
            _SICK, rf"\d+\t{_PAIR}\t{_SCORE}\t(?P<gold>ENTAILMENT|NEUTRAL|CONTRADICTION)"
        ),
        protocols.tuned_on_dev,
        alias="SICKEntailment",
    ),
    "SICK-R": Task(
        line_per_example(_SICK, rf"\d+\t{_PAIR}\t(?P<gold>{_SCORE})\t{_CELL}", float),
        protocols.relatedness,
        ("pearson",),
        "SICKRelatedness",
    ),
    "STS-B": Task(
        line_per_example(
            _files("STS/STSBenchmark/sts-{}.csv"),
            rf"(?:{_CELL}\t){{4}}(?P<gold>{_SCORE})\t{_PAIR}(?:\t.*)?",
            float,
        ),
        protocols.relatedness,
        _CORRELATIONS,
        "STSBenchmark",
    ),
    "STS14": Task(
        senteval.scored_pairs("STS/STS14-en-test", _STS14), protocols.similarity, _CORRELATIONS
    ),
    "Retrieval": Task(
        senteval.captioned_images,
        retrieval,
        tuple(f"{sought}_{score}" for sought in ("caption", "image") for score in _RETRIEVED),
        "ImageCaptionRetrieval",
    ),
}


def named(names: Iterable[str]) -> list[str]:
    """Returns the tasks' own names for `names`, in which case and punctuation do not matter."""
    known = {
        plain_name(each): name
        for name, task in TASKS.items()
        for each in (task.alias, name)
        if each
    }
    for name in (names := list(names)):
        if plain_name(name) not in known:
            raise ConfigError(f"There is no transfer task {name!r}. {suggest(name, TASKS)}")
    return list(dict.fromkeys(known[plain_name(name)] for name in names))
