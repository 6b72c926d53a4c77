"""What the tables of docs/speed.md and docs/results.md rest on. Nothing here depends on time."""

import os
import re

import pytest
import tensorflow as tf

from benchmarks import checkouts
from benchmarks.comparisons import report
from benchmarks.comparisons.entries import PEERS, entries
from benchmarks.harness import tables
from benchmarks.harness.arithmetic import count_flops
from benchmarks.harness.cache import cached
from benchmarks.harness.processes import Remote
from benchmarks.harness.timing import in_rounds, quickest
from benchmarks.harness.workloads import SHORT, SOURCES, Workload

# Stands in for another version: it logs its epochs, and notes how many it has done.
OTHER_RTEZOO = """
import logging, pathlib, types

def train(model, *, epochs, note, verbose):
    if model == "broken":
        raise ValueError("no such model")
    for epoch in range(1, epochs + 1):
        pathlib.Path(note).write_text(str(epoch))
        logging.getLogger("rtezoo").info("words: 3")
        logging.getLogger("rtezoo").info(f"epoch {epoch}/{epochs}")
    history = [{"pairs_per_second": 10 * epoch} for epoch in range(1, epochs + 1)]
    return types.SimpleNamespace(metrics={"history": history})
"""


def test_the_arithmetic_of_products_and_of_their_gradients_is_counted():
    x, w, batch = tf.ones([5, 3]), tf.Variable(tf.ones([3, 7])), tf.ones([2, 4, 6])

    def train():
        with tf.GradientTape() as tape:
            y = x @ w
        tape.gradient(y, w)

    def align():
        tf.raw_ops.BatchMatMulV3(x=batch, y=batch, Tout=tf.float32, adj_x=True)

    assert count_flops(train) == 2 * (2 * 5 * 3 * 7)
    assert count_flops(align) == 2 * (2 * 6 * 4 * 6)


def test_contestants_go_first_in_turn():
    clock = iter(range(6))

    times = in_rounds(dict.fromkeys("ab", clock.__next__), rounds=3)

    assert times == {"a": [0, 3, 4], "b": [1, 2, 5]}


def test_each_contestants_quickest_pass_counts():
    passes = {"a": iter([3, 1]), "b": iter([2, 4])}

    assert quickest({name: each.__next__ for name, each in passes.items()}) == {"a": 1, "b": 2}


def test_checkouts_are_compared_round_by_round():
    rates = {"other": [1000, 2000, 4000, 500, 3000], "this": [900, 2400, 4000, 550, 2400]}

    assert checkouts.summary(rates) == ["2,000", "2,400", "1.000", "0.900 to 1.100"]


@pytest.mark.slow
def test_another_checkout_trains_one_epoch_a_turn_and_its_errors_come_back(tmp_path):
    (tmp_path / "rtezoo").mkdir()
    (tmp_path / "rtezoo/__init__.py").write_text(OTHER_RTEZOO)
    (tmp_path / "tensorflow.py").write_text("from logging import getLogger as get_logger")
    arguments = {"epochs": 3, "note": tmp_path / "note"}

    with Remote("benchmarks.comparisons.checkout:Checkout", tmp_path) as other:
        other("start_training", "model", arguments)
        for done in "12":
            assert arguments["note"].read_text() == done
            other("next_epoch")

        assert other("finish_training") == [20, 30]
        with pytest.raises(ValueError, match="no such model"):
            other("start_training", "broken", arguments)


@pytest.mark.parametrize("task", ["entailment", "ranking"])
def test_no_call_repeats_a_second_text(task):
    work = Workload(task, [(f"q{n}", f"a{n}", "") for n in range(12)])

    calls = work.calls(4, 3)

    assert len({second for call in calls for _, second in call}) == 12
    assert [len({first for first, _ in call}) for call in calls] == [
        1 if task == "ranking" else 4
    ] * 3


def test_a_result_is_kept_until_its_inputs_change(tmp_path):
    path, results = tmp_path / "new/result.json", iter([1, 2])

    found = [cached(path, results.__next__, inputs) for inputs in [("a",), ("a",), ("b",)]]

    assert found == [1, 1, 2]


def test_a_table_is_written_between_its_marks_and_read_back(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "DOCS", tmp_path)
    (page := tmp_path / "page.md").write_text("A\n<!-- t -->\nold\n<!-- /t -->\nB\n<!-- open -->\n")

    tables.write_section("t", tables.markdown(["Model", "Test"], [["`a`", "81.0"]], numbers=1))

    assert tables.read_table("t") == [{"Model": "`a`", "Test": "81.0"}]
    assert page.read_text().startswith("A\n<!-- t -->\n| Model |")
    assert page.read_text().endswith("| 81.0 |\n<!-- /t -->\nB\n<!-- open -->\n")
    with pytest.raises(ValueError, match="both comments"):
        tables.write_section("open", "new")


def measured(entry):
    """Made-up measurements, of the form that `Comparison.run` returns."""
    peers = {"in_torch": "PyTorch", "in_onnx": "ONNX Runtime", "in_keras": "Keras"}
    seconds = {"Python": 1, "SavedModel": 2, "HTTP": 4}
    seconds |= {peers.get(name, "scikit-learn"): 3 + n for n, name in enumerate(PEERS[entry.name])}
    results = [
        {"kind": kind, "job": str(job), "pairs": 1000, "seconds": seconds}
        for kind in (SOURCES[entry.task] if entry.is_wide else [SHORT])
        for job in (*entry.call_sizes, "many", "train")
    ]
    return {
        "results": results,
        "memory": dict.fromkeys(["Python", "HTTP", "Command", "training"], 1200),
        "commands": [5, 5, 6],
        "flops": {"many": 1e8, "train": 2e8, "peak": 4e11},
    }


def test_the_speed_tables_have_the_rows_and_columns_that_their_command_writes():
    def outline(rows):
        names = sorted((*row.values(),)[: 2 if "Text" in row else 1] for row in rows)
        return list(rows[0]), names

    written = report.sections({entry.title: measured(entry) for entry in entries()})

    assert f"{os.cpu_count()} cores" in written.pop("machine")
    assert "| `fast_align` | 1,000 (3.0x P) | 50% | 1.2 |" in written["training"]
    for name, table in written.items():
        assert outline(tables.parse(table)) == outline(tables.read_table(name)), name


@pytest.mark.parametrize("page", ["speed.md", "results.md"])
def test_every_benchmark_on_a_page_exists_and_has_its_flags(page):
    text = (tables.DOCS / page).read_text("utf-8").replace("\\\n", " ")
    commands = re.findall(r"python -m benchmarks\.(\w+)(.*)", text)

    assert commands
    for name, arguments in commands:
        source = (tables.ROOT / f"benchmarks/{name}.py").read_text("utf-8")
        defined = re.findall(r'DEFINE_\w+\(\s*"(\w+)"', source)
        assert set(re.findall(r"--(\w+)", arguments)) <= set(defined), name
