"""The manual's commands and Python examples run, and its links lead somewhere."""

import csv
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from absl import flags

import rtezoo
from rtezoo import registry
from rtezoo.cli import main
from rtezoo.models.base import NeuralModel
from tests import support

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = (
    "training",
    "transformers",
    "distillation",
    "runs",
    "ranking",
    "embeddings",
    "serving",
)
NOT_SHORT = re.compile(r"rtezoo (serve|transfer)|--data=snli|hf://|labelled\.jsonl")


def blocks(page):
    return re.findall(r"```(\w*)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return [found[1] for line in lines if (found := re.match(r"(?:\w+=\S+ )?(rtezoo .*)", line))]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A run of the model that `make demo` trains, but small."""
    return support.saved(support.tiny("cross_encoder"), tmp_path_factory.mktemp("demo") / "run")


@pytest.fixture
def reader(demo, small_default, tmp_path, monkeypatch):
    """A folder with the files that the pages name, and a zoo whose models are small."""
    small = {
        name: entry.with_defaults(support.small_options(name))
        for name, entry in registry._entries().items()
    }
    for name, entry in small.items():
        if "epochs" in entry.builder.Fitting.names():
            small[name] = entry.with_defaults({"epochs": 1, "min_steps": 0})
    small["fast_align"] = small["fast_align"].with_defaults({"composer": "convolution"})
    monkeypatch.setattr(registry, "_entries", lambda: small)
    monkeypatch.setattr(NeuralModel, "parallel_batches", 1)  # Half as much to trace.
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo.path, "runs/demo")
    pairs = [("premise", "hypothesis", "label"), *support.sample("train", 60)]
    faq = [("question", "answer"), *support.sample("faq", 20)]
    tables = {f"{name}.csv": pairs for name in ("pairs", "train", "dev", "test", "mine")}
    for name, rows in (tables | {"faq.csv": faq, "test.tsv": faq}).items():
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="\t" if name.endswith("tsv") else ",").writerows(rows)
    for name in ("answers.txt", "sentences.txt"):
        Path(name).write_text("By card.\nAt nine.\n")


@pytest.fixture
def follow(reader, command, capsys):
    """Does what a page says, in its order, and returns how many steps that was."""

    def run(page, python=True):
        steps = 0
        for language, block in blocks(page):
            if python and language == "python":
                exec(block, {})
                assert capsys.readouterr().out.strip()
                steps += 1
            for line in commands(block):
                if not NOT_SHORT.search(line):
                    arguments = shlex.split(line, comments=True)[1:]
                    command(*arguments)
                    written = [each[6:] for each in arguments if each.startswith("--out=")]
                    assert all(Path(name).exists() for name in written)
                    steps += 1
        return steps

    return run


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in WITH_EXAMPLES)])
def test_a_reader_can_follow_a_page(page, follow, trained, lexical):
    if page == "docs/runs.md":
        for name, source in {"a": trained.path, "b": lexical.path, "c": "runs/demo"}.items():
            shutil.copytree(source, f"runs/{name}")

    assert "python" in dict(blocks(ROOT / page))
    assert follow(ROOT / page)


@pytest.mark.slow
def test_an_outside_encoder_is_trained_voted_and_exported_by_the_stock_commands(
    follow, tmp_path, monkeypatch
):
    page = ROOT / "docs/architecture.md"
    found = dict(blocks(page))
    (tmp_path / "bag.py").write_text(found["python"])
    (tmp_path / "bag-1.dist-info").mkdir()
    (tmp_path / "bag-1.dist-info/METADATA").write_text("Name: bag\nVersion: 1\n")
    points = found["toml"].replace("project.entry-points.", "").replace('"', "")
    (tmp_path / "bag-1.dist-info/entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "bag", raising=False)
    registry._import_plugins.cache_clear()

    assert follow(page, python=False) == 4  # Its Python is the plugin, which prints nothing.

    member = json.loads(Path("runs/both/members/0/rtezoo.json").read_text())
    inputs = {name: tf.constant(texts) for name, texts in support.columns(support.PAIRS).items()}
    served = tf.saved_model.load("models/both/1").signatures["serving_default"](**inputs)
    expected = rtezoo.load("runs/both").predict_proba(support.PAIRS)
    assert member["model"] == "bag_of_words"
    np.testing.assert_allclose(served["probabilities"], expected, atol=1e-5)

    run = rtezoo.train("bag_of_words", out=tmp_path / "run", epochs=2, verbose=False)

    assert "bag_of_words" in rtezoo.list_models()
    loaded = rtezoo.load(tmp_path / "run")
    np.testing.assert_array_equal(
        loaded.predict_proba(support.PAIRS), run.predict_proba(support.PAIRS)
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_on_a_page_has_only_flags_that_exist(page):
    for line in (line for _, block in blocks(page) for line in commands(block)):
        _, name, *arguments = shlex.split(line, comments=True)
        values = flags.FlagValues()
        main._command(name).define(values)

        assert len(values([name, *arguments])) <= 2, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for name, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
