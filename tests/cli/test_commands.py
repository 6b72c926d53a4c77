import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rtezoo
from rtezoo.cli.main import COMMANDS
from rtezoo.tasks.base import SAMPLE
from tests.support import SMALL, sample

TEST = SAMPLE / "test.csv"


@pytest.mark.slow
def test_a_tool_script_trains_with_results_on_stdout_and_only_notices_on_stderr(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    root = Path(__file__).parents[2]
    monkeypatch.setenv("PYTHONPATH", str(root))
    sizes = [f"--set={name}={size}" for name, size in SMALL.items()]
    flags = [f"--out={tmp_path}", "--epochs=1", f"--train={SAMPLE / 'dev.csv'},{TEST}", *sizes]

    result = subprocess.run(
        [sys.executable, root / "tools/train.py", "--model=infersent_gru", *flags],
        capture_output=True,
        text=True,
        check=True,
    )

    accuracy = rtezoo.load(tmp_path).metrics["dev"]["accuracy"]
    assert result.stdout.startswith(f"dev: accuracy {accuracy:.2%}")
    starts = [line.split()[0] for line in result.stderr.splitlines()]
    assert starts == ["train:", "dev:", "words:", "epoch", "Saved", "rtezoo", "rtezoo"]


def test_list_shows_the_models_and_one_models_options(command):
    models = json.loads(command("list", "--json"))
    options = command("list", "match_lstm")

    assert [model["name"] for model in models] == rtezoo.list_models()
    assert {model["task"] for model in models} == {"entailment", "ranking"}
    assert "shared_encoder" in options and "One of: adam, muon, adadelta, rmsprop, sgd." in options


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_explains_itself(command, name):
    assert f"  {name} " in command("--help")
    assert f"Usage: rtezoo {name}" in command(name, "--help")


def test_evaluate_prints_the_runs_scores(command, lexical):
    scores = lexical.evaluate(TEST)
    flags = f"--model={lexical.path}", f"--data={TEST}"

    lines = [line.split() for line in command("evaluate", *flags).splitlines()]

    assert json.loads(command("evaluate", *flags, "--json")) == scores
    assert lines[0][1] == f"{scores['accuracy']:.2%},"
    assert lines[-3] == ["contradiction", *map(str, scores["confusion"][2])]


def test_evaluate_says_when_it_scores_entailment_against_the_rest(command, lexical, tmp_path):
    (rte := tmp_path / "rte.csv").write_text("s1,s2,label\na,b,entailment\na,c,not_entailment\n")

    alone, mixed, three_way = (
        command("evaluate", f"--model={lexical.path}", f"--data={data}").splitlines()[0]
        for data in (rte, f"{rte},{TEST}", TEST)
    )

    assert alone.endswith("on 2 pairs, scored as entailment against the rest")
    assert mixed.endswith("on 92 pairs, 1 of them scored as entailment against the rest")
    assert three_way.endswith("on 90 pairs")


def test_predict_prints_one_result_per_row_in_order(command, lexical):
    pairs, model = [row[:2] for row in sample("test")], f"--model={lexical.path}"

    results = [*map(json.loads, command("predict", model, f"--data={TEST}", "--json").splitlines())]
    single = command("predict", model, f"--premise={pairs[0][0]}", "--hypothesis", pairs[0][1])

    assert [result["label"] for result in results] == lexical.predict(pairs)
    shares = [[result["probabilities"][label] for label in lexical.labels] for result in results]
    np.testing.assert_allclose(shares, lexical.predict_proba(pairs), atol=1e-6)
    assert single.splitlines()[0] == results[0]["label"]


def test_predict_keeps_every_input_column_and_formulas_stay_text(command, lexical, tmp_path):
    (tmp_path / "in.csv").write_text("id;A;B;prediction\n007;=1+1;No dog;old\n")
    flags = f"--data={tmp_path / 'in.csv'}", "--columns=premise:A,hypothesis:B"

    command("predict", f"--model={lexical.path}", *flags, f"--out={tmp_path / 'out.csv'}")

    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [*row.values()][:5] == [
        "007",
        "'=1+1",
        "No dog",
        "old",
        *lexical.predict([("=1+1", "No dog")]),
    ]
    assert [*row][4:6] == ["prediction_2", "p_entailment_2"]


def test_vote_export_and_patterns(command, trained, lexical, tmp_path):
    models, out = f"--models={trained.path},{lexical.path}", tmp_path / "vote"

    command("vote", models, "--voting=hard", "--weights=1,3", f"--out={out}")
    exported = command("export", f"--model={lexical.path}", f"--out={tmp_path / 'serve'}")
    patterns = json.loads(command("patterns", f"--model={lexical.path}", "--top=2", "--json"))

    assert rtezoo.load(out).evaluate(TEST)["confusion"] == lexical.evaluate(TEST)["confusion"]
    assert exported.strip() == str(tmp_path / "serve/1")
    assert patterns == {label: dict(found) for label, found in lexical.patterns(2).items()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trian", "Did you mean 'train'"),
        ("train", "train needs --out"),
        ("evaluate", "evaluate needs --data"),
        ("train --out=x --epoch=3", "Did you mean '--epochs'"),
        ("train --out=x --epochs=many", "--epochs=many"),
        ("train --out=x --set=units", "expected NAME=VALUE"),
        ("train --out=x --set=verbose=1", "no option 'verbose'"),
        ("train --out=x --train=a.csv b.csv", "Unexpected argument 'b.csv'"),
        ("train --out=x --train=absent.csv", "absent.csv"),
        ("train --out=x --model=match", "Did you mean 'match_lstm'"),
        ("predict --model=absent --premise=a --hypothesis=b", "no such folder"),
        ("predict --model=RUN --premise=a", "or --premise and --hypothesis"),
        ("predict --model=RUN --data=TEST --out=TEST", "would replace the input"),
        ("predict --model=RUN --data=TEST --json --out=a.csv", "--out=NAME.jsonl"),
        ("train --out=x --train=" + ",".join(["absent.csv"] * 40), "absent.csv"),
        ("train --out=x --set=min_learning_rate=1", "no step would be taken"),
        ("patterns --model=RUN", "Give a feature_lr run"),
        ("export --model=RUN --out=TEST", "cannot write the SavedModel"),
    ],
)
@pytest.mark.usefixtures("small_default")
def test_a_mistake_gives_one_message(command, trained, tmp_path, monkeypatch, line, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pairs.csv").write_bytes(TEST.read_bytes())
    arguments = [
        a.replace("RUN", str(trained.path)).replace("TEST", "pairs.csv") for a in line.split()
    ]

    assert message in command(*arguments, fails=True)
    assert [entry.name for entry in tmp_path.iterdir()] == ["pairs.csv"]
