"""What the speed tables rest on."""

import pytest
import tensorflow as tf

from benchmarks import tables
from benchmarks.timing import in_turns
from benchmarks.wide.arithmetic import count_flops
from benchmarks.wide.workloads import Workload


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


def test_each_contestants_quickest_pass_counts():
    passes = {"a": iter([3, 1]), "b": iter([2, 4])}

    assert in_turns({name: each.__next__ for name, each in passes.items()}, 0) == {"a": 1, "b": 2}


@pytest.mark.parametrize("task", ["entailment", "ranking"])
def test_no_call_repeats_a_second_text(task):
    work = Workload(task, [(f"q{n}", f"a{n}", "") for n in range(12)])

    calls = work.calls(4, 3)

    assert len({second for call in calls for _, second in call}) == 12
    assert [len({first for first, _ in call}) for call in calls] == [
        1 if task == "ranking" else 4
    ] * 3


def test_a_table_is_written_between_its_marks_and_read_back(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "DOCS", tmp_path)
    (page := tmp_path / "page.md").write_text("A\n<!-- t -->\nold\n<!-- /t -->\nB\n<!-- open -->\n")

    tables.write_section("t", tables.markdown(["Model", "Test"], [["`a`", "81.0"]], numbers=1))

    assert tables.read_table("t") == [{"Model": "`a`", "Test": "81.0"}]
    assert page.read_text().startswith("A\n<!-- t -->\n| Model |")
    assert page.read_text().endswith("| 81.0 |\n<!-- /t -->\nB\n<!-- open -->\n")
    with pytest.raises(ValueError, match="both comments"):
        tables.write_section("open", "new")
