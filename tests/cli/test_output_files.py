"""Every command writes its `--out` by one rule."""

import csv

import numpy as np
import pytest

import rtezoo
from rtezoo.tasks.base import SAMPLE

WRITES = {
    "predict": ("a.csv", "--model"),
    "explain": ("a.html", "--model"),
    "compare": ("a.html", "--models"),
    "embed": ("a.npy", "--model"),
    "label": ("a.csv", "--teacher"),
}


@pytest.fixture
def pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (SAMPLE / "dev.csv").read_text().splitlines()[1:7]
    (path := tmp_path / "pairs.csv").write_text("\n".join(["text,hypothesis,label", *rows]))
    return path


@pytest.mark.parametrize("name", WRITES)
def test_a_file_is_replaced_only_on_request_and_keeps_its_mode(name, command, trained, pairs):
    file, flag = WRITES[name]
    (out := pairs.with_name(file)).write_text("mine")
    out.chmod(0o600)
    arguments = name, f"{flag}={trained.path}", f"--data={pairs}", f"--out={out}"

    assert "--overwrite" in command(*arguments, fails=True)
    assert out.read_text() == "mine"
    command(*arguments, "--overwrite")

    assert out.stat().st_size > 100 and out.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", WRITES)
def test_an_input_is_never_the_output(name, command, trained, pairs):
    file, flag = WRITES[name]
    pairs.with_name(file).symlink_to(pairs)
    before = pairs.read_text()
    arguments = f"{flag}={trained.path}", f"--data={pairs}", f"--out={file}", "--overwrite"

    assert "would replace the input" in command(name, *arguments, fails=True)
    assert pairs.read_text() == before


@pytest.mark.parametrize("name", ["train", "vote", "export", *WRITES])
def test_an_address_is_refused_and_not_taken_for_a_folder(name, command, trained, pairs):
    file, flag = WRITES.get(name, ("run", "--model"))
    arguments = {
        "train": ["--model=feature_lr"],
        "vote": [f"--models={trained.path},{trained.path}"],
        "export": [f"--model={trained.path}"],
    }.get(name, [f"{flag}={trained.path}", f"--data={pairs}"])

    message = command(name, *arguments, f"--out=gs://bucket/{file}", fails=True)

    assert f"gs://bucket/{file} is an address" in message
    assert [*pairs.parent.iterdir()] == [pairs]


def test_results_line_up_with_the_rows_of_a_table_that_has_blank_ones(command, trained, pairs):
    pairs.write_text("text,hypothesis\nA dog runs.,It moves.\n,\nA cat naps.,It runs.\n")
    given = f"--model={trained.path}", f"--data={pairs}"
    labels = trained.predict([("A dog runs.", "It moves."), ("A cat naps.", "It runs.")])

    lines = command("predict", *given).splitlines()
    command("predict", *given, "--out=a.csv")
    command("embed", *given, "--out=a.npy")

    with pairs.with_name("a.csv").open() as file:
        written = [row["prediction"] for row in csv.DictReader(file)]
    assert written == [line.partition("\t")[0] for line in lines] == [labels[0], "", labels[1]]
    expected = trained.embed(["A dog runs.", "", "A cat naps."])
    np.testing.assert_allclose(np.load("a.npy"), expected, atol=1e-6)


def test_python_replaces_a_drawing_or_a_report_only_on_request(trained, pairs):
    (out := pairs.with_name("a.html")).write_text("mine")
    explanation = trained.explain("A dog runs.", "It moves.")

    with pytest.raises(rtezoo.ConfigError, match="`overwrite=True`"):
        rtezoo.draw(explanation, out)
    with pytest.raises(rtezoo.ConfigError, match="`overwrite=True`"):
        rtezoo.compare([trained], pairs, out=out)
    assert out.read_text() == "mine"
    rtezoo.draw(explanation, out, overwrite=True)

    assert "moves" in out.read_text()
