import csv
import json

import pytest

from rtezoo.data.examples import read_examples
from rtezoo.data.ranking.candidates import read_candidate_rows, read_candidates, trec_lines
from rtezoo.data.ranking.question_tables import read_questions
from rtezoo.data.triplets import read_pair_rows
from rtezoo.errors import DataError

EXPECTED = [("How?", "Never", 0), ("How?", "No idea", 0), ("How?", "So", 1)]
WRONG = ["Never", "No idea"]


def triples(questions):
    return [(*p, t) for p, t in zip(questions.pairs(), questions.targets.tolist(), strict=True)]


def run_lines(rows):
    return [line.split()[:3:2] for line in trec_lines(((row, 0.0) for row in rows), "tag")]


def beir(folder, documents=3, **qrels):
    (folder / "qrels").mkdir()
    corpus = [{"_id": f"d{n}", "title": "T", "text": f"text {n}"} for n in range(documents)]
    queries = [{"_id": f"q{n}", "text": f"query {n}"} for n in range(3)]
    for name, items in ("corpus", corpus), ("queries", queries):
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, items)))
    for split, lines in qrels.items():
        text = "\n".join(["query-id corpus-id score", *lines]).replace(" ", "\t")
        (folder / f"qrels/{split}.tsv").write_text(text)
    return folder


@pytest.mark.parametrize(
    "rows",
    [
        [{"query": "How?", "answer": "So", "negative": text} for text in WRONG],
        [{"anchor": "How?", "positive": "So", "hard_negative": text} for text in [*WRONG, ""]],
        [{"query": "How?", "positive": "So", "negative_1": "Never", "Negative 2": "No idea"}],
        [
            {"query": "How?", "positive": "So", "negative": "Never"},
            {"query": "how? ", "positive": " So", "negative": "No idea"},
        ],
        [{"query": "How?", "pos": ["So"], "neg": WRONG, "neg_scores": [0.1, 0.2]}],
        [{"query": "How?", "pos": "['So']", "neg": "['Never'\n 'No idea']"}],
        [{"query": "How?", "pos": '["So"]', "neg": json.dumps(WRONG)}],
        [{"query": "How?", "docs": [*WRONG, "So"], "labels": [0, 0, 1]}],
        [{"query": "How?", "positive": "So", "negatives": [*WRONG, "So"]}],
        [{"query": "How?", "passages": [{"text": a, "is_selected": n} for _, a, n in EXPECTED]}],
        [
            {
                "question": "How?",
                "answers": ["short"],
                "positive_ctxs": [{"title": "", "text": "So"}],
                "negative_ctxs": [{"text": "Never"}],
                "hard_negative_ctxs": [{"title": "No", "text": "idea"}],
            }
        ],
        [{"query": q, "answer": a, "label": n, "negative": 1 - n} for q, a, n in EXPECTED],
    ],
)
def test_every_shape_gives_the_same_candidates(rows):
    assert triples(read_questions(rows)) == EXPECTED
    assert sorted(row.second for row in read_candidate_rows(rows, labelled=False)) == [*WRONG, "So"]


def test_negatives_may_be_named_numbered_or_left_out():
    rows = [{"q": "How?", "good": "So", "bad1": "Never", "bad2": "No idea"}]
    named = {"question": "q", "answer": "good", "negative": "bad1"}
    numbered = {"question": 1, "answer": 2, "negative": 3}
    mined = [{"query": "How?", "answer": "So", "negative": "Never"}]

    assert triples(read_questions(rows, columns=named)) == EXPECTED
    assert triples(read_questions([("How?", "So", w) for w in WRONG], columns=numbered)) == EXPECTED
    assert triples(read_questions(mined, columns={"negative": "-"})) == EXPECTED[2:]


@pytest.mark.parametrize("header", [[], [["query", "negative", "positive"]]])
def test_ms_marcos_triples_need_no_header(tmp_path, header):
    path = tmp_path / "triples.train.small.tsv"
    rows = [["How?", *([text, "So"] if header else ["So", text])] for text in WRONG]
    with path.open("w") as file:
        csv.writer(file, delimiter="\t").writerows(header + rows)

    assert triples(read_questions(path)) == EXPECTED

    path.write_text("1\t2\t3\n")
    with pytest.raises(DataError, match="these triples are ids"):
        read_questions(path)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"query": " ", "pos": ["So"], "neg": WRONG}, "the question is empty"),
        ({"query": "How?", "candidates": WRONG, "best": 1}, "none of its 2 rows holds a right"),
        ({"query": "How?", "candidates": WRONG, "label": 1}, "2 answers, but 1 in the label"),
    ],
)
def test_a_doubtful_list_of_candidates_is_refused(row, message):
    with pytest.raises(DataError, match=message):
        read_questions([row])


def test_a_classifier_does_not_drop_negatives_unseen(caplog):
    rows = [{"premise": "a", "hypothesis": "b", "label": "yes", "negative": "c"}] * 2

    with pytest.raises(DataError, match="row 1: 'negative' holds a triplet's negative"):
        read_examples(rows)
    assert len(read_examples(rows, columns={"negative": "-"})) == 2
    assert len(read_examples([{**rows[0], "negative": "0.25"}])) == 1
    assert len([*read_pair_rows(rows, labelled=False)]) == 2
    assert caplog.text.count("triplet's negative") == 1


def test_a_beir_folder_gives_each_split_its_judgments(tmp_path):
    folder = beir(tmp_path, train=["q0 d0 1"], test=["q1 d0 0", "q1 d1 2", "q1 d2 1"])

    assert triples(read_questions(folder, split="train")) == [("query 0", "T text 0", 1)]
    assert read_questions(folder, split="test").targets.tolist() == [0, 1, 1]
    assert read_questions(folder, label_map={1: 0}).targets.tolist() == [0, 1, 0]
    with pytest.raises(DataError, match="has no dev split"):
        read_questions(folder, split="dev")


def test_beir_is_scored_and_predicted_on_the_same_pools_from_the_whole_corpus(tmp_path):
    folder = beir(tmp_path, 150, test=["q0 d0 1", "q1 d1 1", "q1 d2 0"])

    scored, rows = read_questions(folder), [*read_candidate_rows(folder, labelled=False)]

    assert (scored.sizes.tolist(), scored.rights.tolist()) == ([100, 2], [1, 1])
    assert sorted(row.pair for row in rows) == [*scored.pairs()]
    assert run_lines(rows)[0] == ["q0", "d0"]


def test_beirs_only_split_is_trained_on_with_a_notice(tmp_path, caplog):
    folder = beir(tmp_path, test=["q0 d0 1", "q1 d1 1", "q2 gone 1"])

    assert read_questions(folder, split="train").targets.tolist() == [1, 1]
    assert "no train split, so test.tsv is taken" in caplog.text
    assert "1 of 3 judgments" in caplog.text


@pytest.mark.parametrize(
    "row",
    [
        {"qid": "Q", "query": "How?", "docno": "D", "text": "So"},
        {"query-id": "Q", "query": "How?", "corpus-id": "D", "text": "So"},
        {"query_id": "Q", "query": "How?", "_id": "D", "text": "So"},
        {"_id": "Q", "query": "How?", "positive_passages": [{"docid": "D", "text": "So"}]},
        {"qid": "Q", "query": "How?", "positive": "So", "positive_id": "D", "negative": ""},
    ],
)
def test_a_trec_run_keeps_the_ids(row):
    assert run_lines(read_candidate_rows([row], labelled=False)) == [["Q", "D"]]


def test_a_corpus_given_as_candidates_keeps_its_ids(tmp_path):
    rows = read_candidates("How?", beir(tmp_path, 1) / "corpus.jsonl")

    assert run_lines(rows) == [["1", "d0"]]
