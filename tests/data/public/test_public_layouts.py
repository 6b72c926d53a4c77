import pytest

from rtezoo.data.examples import read_examples
from rtezoo.data.tables import read_rows
from tests.support import SHARED

FORMATS = SHARED / "formats"
NLI = ("entailment", "neutral", "contradiction")

pytestmark = pytest.mark.skipif(
    not FORMATS.is_dir(), reason="the samples of public data sets are not beside the repository"
)


@pytest.mark.parametrize(
    ("name", "pairs", "skipped", "labels"),
    [
        ("snli_1.0/snli_1.0_train.txt", 57, 2, NLI),
        ("glue/SNLI/train.tsv", 48, 0, NLI),
        ("glue/MNLI/dev_matched.tsv", 1, 0, ("neutral",)),
        ("glue/MNLI/dev_mismatched.tsv", 1, 0, ("contradiction",)),
        ("glue/RTE/train.tsv", 60, 0, ("entailment", "not_entailment")),
        ("glue/RTE/dev.tsv", 60, 0, ("entailment", "not_entailment")),
        ("huggingface_snli/test-00000-of-00001.parquet", 56, 4, ("0", "1", "2")),
        ("infersent/s1.dev", 60, 0, NLI),
        ("infersent/labels.dev", 60, 0, NLI),
        ("sick/SICK.txt", 60, 0, NLI),
        ("sick/SICK_train.txt", 60, 0, NLI),
    ],
)
def test_every_row_of_a_layout_is_read(name, pairs, skipped, labels):
    examples = read_examples(FORMATS / name)

    assert (len(examples), examples.skipped, examples.labels) == (pairs, skipped, labels)


@pytest.mark.parametrize(
    "names",
    [
        ("glue/MNLI/train.tsv", "multinli_1.0/multinli_1.0_train.jsonl"),
        ("sick/SICK.txt", "sick/SICK_annotated.txt"),
        (
            "snli_1.0/snli_1.0_train.txt",
            "snli_1.0/snli_1.0_train.jsonl",
            "huggingface_snli/train.jsonl",
            "huggingface_snli/train-00000-of-00001.parquet",
        ),
    ],
)
def test_layouts_of_the_same_pairs_agree(names):
    read = [read_examples(FORMATS / name, label_map=dict(enumerate(NLI))) for name in names]

    assert len({examples.fingerprint() for examples in read}) == 1


@pytest.mark.parametrize("name", ["SNLI/train.tsv", "MNLI/train.tsv", "RTE/test.tsv"])
def test_glue_rows_keep_their_quotes_and_end_in_the_gold_label(name):
    path = FORMATS / "glue" / name
    header, *lines = (line.split("\t") for line in path.read_text("utf-8").splitlines())
    first = header.index("sentence1")

    assert [(row.first, row.second, row.label) for row in read_rows(path, labelled=False)] == [
        (cells[first], cells[first + 1], cells[-1] if "gold_label" in header else None)
        for cells in lines
    ]
