import json

import numpy as np
import pytest
import pytrec_eval

from tests.support import sample, saved, tiny

FAQ = sample("faq", 8)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"Q {i}\t{question}\tD{j}\t{answer}\t{int(i == j)}\n"
        for i, (question, _) in enumerate(FAQ)
        for j, (_, answer) in enumerate(FAQ)
    ]
    (tmp_path / "a.tsv").write_text("qid\tquestion\tdocid\tanswer\tlabel\n" + "".join(rows))
    return tmp_path / "a.tsv"


def test_evaluate_shows_the_baselines_and_a_trec_run_scores_the_same(command, ranker, table):
    given = f"--model={ranker.path}", f"--data={table}"

    shown, scores = command("evaluate", *given), json.loads(command("evaluate", *given, "--json"))
    command("predict", *given, "--out=a.trec")

    assert "on 8 questions with a right answer (0 without one left out)" in shown
    assert [line.split()[0] for line in shown.splitlines()[-3:]] == ["iarnn_word", "BM25", "chance"]
    qrels = {f"Q%20{n}": {f"D{n}": 1} for n in range(8)}
    run = pytrec_eval.parse_run(table.with_suffix(".trec").read_text().splitlines())
    theirs = pytrec_eval.RelevanceEvaluator(qrels, ["map"]).evaluate(run)
    assert np.mean([each["map"] for each in theirs.values()]) == pytest.approx(scores["map"])


@pytest.mark.parametrize("name", ["answers.txt", "answers.csv"])
def test_predict_ranks_a_file_of_candidates(command, ranker, tmp_path, name):
    answers = [answer for _, answer in FAQ]
    lines = answers if name.endswith("txt") else ["Answer", *(f'"{text}"' for text in answers)]
    (tmp_path / name).write_text("\n\n".join(lines))
    given = f"--model={ranker.path}", f"--question={FAQ[0][0]}", f"--candidates={tmp_path / name}"

    shown, objects = command("predict", *given), command("predict", *given, "--json")

    ranked = ranker.rank(FAQ[0][0], answers)
    assert [line.split("\t")[2] for line in shown.splitlines()] == [each.text for each in ranked]
    scores = [json.loads(line)["score"] for line in objects.splitlines()]
    np.testing.assert_allclose(scores, [each.score for each in sorted(ranked)], atol=1e-6)


@pytest.mark.usefixtures("without_exports")
def test_explain_plots_runs_together_and_spares_an_earlier_plot(command, ranker, table):
    saved(tiny("oarnn"), table.with_name("outer"))
    given = "explain", f"--model={ranker.path},outer", f"--data={table}", "--positions"

    profiles = json.loads(command(*given, "--json"))

    assert list(profiles) == ["iarnn_word", "oarnn"]
    np.testing.assert_allclose(np.mean([*profiles.values()], axis=1), 1)
    assert table.with_name("positions.png").read_bytes().startswith(b"\x89PNG")
    assert "exists" in command(*given, fails=True)


def test_the_other_tasks_flags_get_one_message(command, ranker, trained, table):
    def fails(run, *arguments):
        return command(*arguments, f"--model={run.path}", fails=True)

    assert "--question and" in fails(ranker, "predict", "--premise=a", "--hypothesis=b")
    assert "--premise and" in fails(trained, "predict", "--question=a", "--answer=b")
    assert "no weight on the words" in fails(trained, "explain", "--data=a.tsv", "--positions")
    assert "no ranking data set" in fails(ranker, "evaluate", "--data=snli")
    assert "Did you mean 'clean'" in fails(ranker, "evaluate", "--data=a.tsv", "--questions=cleen")


@pytest.mark.usefixtures("without_exports")
def test_explain_takes_repeated_runs_and_files(command, ranker, table):
    saved(tiny("oarnn"), table.with_name("outer"))
    header, *rows = table.read_text().splitlines(keepends=True)
    for name, part in {"b.tsv": rows[:10], "c.tsv": rows[10:]}.items():
        table.with_name(name).write_text(header + "".join(part))
    given = "explain", f"--model={ranker.path}", "--model=outer", "--positions", "--json"

    whole = json.loads(command(*given, "--data=a.tsv", "--out=a.png"))
    parts = json.loads(command(*given, "--data=b.tsv", "--data=c.tsv", "--out=b.png"))

    assert parts == whole and list(whole) == ["iarnn_word", "oarnn"]


def test_ranked_lines_are_written_beside_their_question(command, ranker, table):
    table.with_name("b.txt").write_text("Yes.\nNo.\n")

    command(
        "predict", f"--model={ranker.path}", "--question=Why?", "--candidates=b.txt", "--out=b.csv"
    )

    written = [line.split(",")[:2] for line in table.with_name("b.csv").read_text().splitlines()]
    assert written == [["question", "answer"], ["Why?", "Yes."], ["Why?", "No."]]
