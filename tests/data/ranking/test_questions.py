import gzip

import numpy as np
import pytest

from rtezoo.data.ranking.question_tables import read_questions
from rtezoo.errors import DataError
from tests.support import SHARED, sample

QA = SHARED / "qa"
public = pytest.mark.skipif(not QA.is_dir(), reason="the public data is not beside the repository")
EXPECTED = [("How?", "Like so", 1), ("How?", "Never", 0), ("Why?", 'A "b" & <c>', 1)]


def triples(questions):
    return [(*p, t) for p, t in zip(questions.pairs(), questions.targets.tolist(), strict=True)]


def save(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.csv",
            'Query;Passage;Relevant\nWhy?;"A ""b"" & <c>";YES\n\n'
            "how? ;Never;no\nHow?;Like so;yes\n",
        ),
        ("WikiQA-dev.txt", 'How?\tNever\t0\nHow?\tLike so\t1\nWhy?\tA "b" & <c>\t1\n'),
        (
            "a.xml",
            "<QApairs id='1'>\n<question>\nHow?\nWRB\n</question>\n<positive>\nLike\tso\nIN\tRB\n"
            "</positive>\n<negative>\nNever\n</negative>\n</QApairs>\n<QApairs id='2'>\n"
            "<question>\nEmpty?\n</question>\n</QApairs>\n<QApairs id='3'>\n<question>\nWhy?\n"
            '</question>\n<positive>\nA\t"b"\t&\t<c>\n</positive>\n</QApairs>\n',
        ),
    ],
)
def test_each_layout_gives_the_same_questions(tmp_path, name, text):
    assert triples(read_questions(save(tmp_path, name, text))) == EXPECTED


def test_an_id_keeps_equal_questions_apart():
    rows = [{"question": "q", "answer": a, "label": 1, "QID": n} for n, a in [(1, "a"), (2, "b")]]

    assert read_questions(rows).sizes.tolist() == [1, 1]
    assert read_questions([(row["question"], row["answer"]) for row in rows]).sizes.tolist() == [2]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "question,answer,ok\nq,a,1\nq,b,0\n", "'ok' looks like one"),
        ("a.csv", "question,answer,label\nq,a,2\nq,b,0\n", "label_map={'2': '1'}"),
        ("a.csv", "question,answer,label\nq,a,\nq,b,\n", "none of its 2 rows"),
        ("a.csv", "question,answer,label\nq,a,1\n,b,0\n,c,0\n", r"a.csv:3: the question is empty"),
        ("a.csv", "premise,hypothesis\na,b\n", "columns={'question': 'NAME'"),
        ("a.csv", "qid,question,answer\n1,q,a\n1,r,b\n", "a.csv:3: question 1 was 'q'"),
        ("a.xml", "<faq>\n", "only XML that is read"),
        ("a.xml", "<QApairs id='1'>\n<question>\nHow?\n", "the end of the file"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(DataError, match=message):
        read_questions(save(tmp_path, name, text))


def test_an_faq_has_only_right_answers_and_its_dev_part_gets_wrong_ones(tmp_path):
    path = save(tmp_path, "a.csv", "question,answer,ok\nq,a,1\nq,b,0\n")
    train, dev = read_questions(sample("faq")).hold_out(0.1, 0)

    assert read_questions(path, columns={"label": "-"}).targets.tolist() == [1, 1]
    assert read_questions([("q", "a"), ("unanswered", " ")]).skipped == 1
    assert (len(train), dev.sizes.tolist(), dev.rights.tolist()) == (54, [60] * 6, [1] * 6)
    assert {row[:2] for row in triples(dev) if row[2]} == {*sample("faq")} - {*train.pairs()}


@pytest.mark.parametrize(
    "files",
    [
        {
            "answers.label.token_idx": "1\tidx_3\n2\tidx_4\n3\tidx_3 idx_4\n",
            "question.train.token_idx.label": "idx_1\t1\n",
            "question.test1.label.token_idx.pool": "2 1\tidx_2\t3 2\n",
        },
        {
            "InsuranceQA.label2answer.raw.encoded": "1\tidx_3\n2\tidx_4\n3\tidx_3 idx_4\n",
            "InsuranceQA.question.anslabel.raw.encoded": (
                "d\tidx_1\t1\nd\tidx_2\t2 1\nd\tidx_2\t3\n"
            ),
            "InsuranceQA.question.anslabel.raw.100.pool.solr.valid.encoded": "d\tidx_2\t3\t1\n",
            "InsuranceQA.question.anslabel.raw.100.pool.solr.test.encoded": "d\tidx_2\t2 1\t3 2\n",
        },
    ],
    ids=["V1", "V2"],
)
def test_an_insuranceqa_folder_keeps_splits_apart_and_pools_as_they_are(tmp_path, files):
    for name, text in files.items():
        save(tmp_path, name, text)
    with pytest.raises(DataError, match="without vocabulary"):
        read_questions(tmp_path)
    save(tmp_path, "vocabulary", "idx_1\thow\nidx_2\twhy\nidx_3\ta\nidx_4\tb\n")

    assert triples(read_questions(tmp_path, split="train")) == [("how", "a", 1)]
    assert triples(read_questions(tmp_path)) == [("why", "a b", 0), ("why", "b", 1)]


@pytest.mark.slow
@public
@pytest.mark.parametrize(
    ("name", "split", "counts"),
    [
        ("wikiqa/WikiQA-train.tsv.gz", None, (20360, 2118, 1040, 873, 857)),
        ("wikiqa/WikiQA-dev.tsv.gz", None, (2733, 296, 140, 126, 122)),
        ("wikiqa/WikiQA-dev.txt.gz", None, (2733, 296, 140, 126, 122)),
        ("wikiqa/WikiQA-test.tsv.gz", None, (6165, 633, 293, 243, 237)),
        ("trecqa/train-less-than-40.manual-edit.xml.gz", None, (4718, 93, 348, None, 78)),
        ("trecqa/dev-less-than-40.manual-edit.xml.gz", None, (1148, 81, 222, None, 65)),
        ("trecqa/test-less-than-40.manual-edit.xml.gz", None, (1517, 95, 284, None, 68)),
        ("trecqa/train-all.REBUILT.tsv.gz", None, (53417, 1229, 6410, None, None)),
        ("insuranceqa/V2", "train", (21325, 12889, 21325, 12889, 0)),
        ("insuranceqa/V2", "dev", (200000, 2000, None, 1278, None)),
        ("insuranceqa/V2", "test", (200000, 2000, None, 1323, None)),
    ],
)
def test_public_files_give_their_published_counts(name, split, counts):
    """Rows, questions, right rows, answerable questions and clean ones."""
    read = read_questions(QA / name, split=split)
    answerable = read.rights > 0
    clean = answerable & (read.rights < read.sizes)

    found = len(read), len(read.sizes), read.targets.sum(), answerable.sum(), clean.sum()

    assert [f for f, c in zip(found, counts, strict=True) if c is not None] == [
        count for count in counts if count is not None
    ]


@pytest.mark.slow
@public
def test_clean_trecqa_equals_castorinis_files():
    read = read_questions(QA / "trecqa/test-less-than-40.manual-edit.xml.gz")
    clean = read.select(((read.rights > 0) & (read.rights < read.sizes))[read.groups])
    files = [QA / f"trecqa/clean-test/{name}.gz" for name in ("a.toks", "sim.txt")]

    theirs = zip(
        *(gzip.decompress(f.read_bytes()).decode().splitlines() for f in files), strict=True
    )

    ours = [(question.lower(), str(label)) for question, _, label in triples(clean)]
    assert sorted(ours) == sorted(theirs)


@pytest.mark.slow
@public
def test_insuranceqa_v1_is_read_given_stand_in_answers(tmp_path):
    for file in (QA / "insuranceqa/V1").iterdir():
        (tmp_path / file.name).symlink_to(file)
    with pytest.raises(DataError, match=r"without answers\.label\.token_idx"):
        read_questions(tmp_path, split="train")
    save(tmp_path, "answers.label.token_idx", "".join(f"{n}\tidx_1\n" for n in range(24982)))

    train, dev = (read_questions(tmp_path, split=split) for split in ("train", "dev"))

    assert len(train.sizes) == 12887
    assert len(dev.sizes) == np.count_nonzero(dev.rights) == 1000
    assert 480 < dev.sizes.min() <= dev.sizes.max() <= 500  # A pool names some answers twice.
