import dataclasses
import json

import numpy as np
import pytest
from scipy import stats

import rtezoo
from rtezoo.analysis.comparison import uncertainty
from rtezoo.tasks.base import SAMPLE
from tests.support import sample, saved, tiny

TEST = sample("test")


def test_the_interval_and_the_p_value_agree_with_their_closed_forms():
    best = np.r_[np.ones(700), np.zeros(300)]
    units = np.r_[np.zeros(30), np.ones(686), np.zeros(284)]  # It loses 30 pairs and wins 16.

    found = uncertainty(units, best)

    assert found["interval"] == pytest.approx(
        0.686 + np.array([-1.96, 1.96]) * stats.sem(units), abs=0.003
    )
    assert found["p_value"] == pytest.approx(stats.binomtest(16, 46).pvalue, abs=0.015)
    assert uncertainty(best, best)["p_value"] == 1


@pytest.mark.slow
def test_seeds_count_as_one_model_even_if_fitting_chose_other_options():
    runs = [rtezoo.train("feature_lr", seed=seed, verbose=False) for seed in (0, 1)]
    runs[1].model.options = dataclasses.replace(runs[1].model.options, c=7)

    assert len(rtezoo.compare(runs, TEST)["models"]) == 1


@pytest.mark.slow
def test_seeds_count_as_one_model_even_if_they_held_out_other_pairs():
    rows = sample("train", 150)
    runs = [
        rtezoo.train("feature_lr", train=rows, c=c, seed=seed, verbose=False)
        for c, seed in ((1, 0), (1, 1), (1e-4, 0))
    ]

    comparison = rtezoo.compare(runs, TEST)

    accuracies = [run.evaluate(TEST)["accuracy"] for run in runs]
    seeded, weak = comparison["models"]
    assert (seeded["name"], len(seeded["runs"]), seeded["p_value"]) == ("feature_lr #1", 2, None)
    assert seeded["score"] == pytest.approx(np.mean(accuracies[:2]))
    assert seeded["spread"] == pytest.approx(np.std(accuracies[:2], ddof=1))
    assert (weak["score"], weak["spread"]) == (pytest.approx(accuracies[2]), None)
    assert comparison["baseline"]["score"] == pytest.approx(1 / 3, abs=0.02)
    worst = seeded["mistakes"][0]
    wrong = [
        row[2] != label
        for row, label in zip(TEST, runs[0].predict(r[:2] for r in TEST), strict=True)
    ]
    assert worst["confidence"] == pytest.approx(
        runs[0].predict_proba(r[:2] for r in TEST)[wrong].max()
    )
    assert (*worst["texts"], worst["right"]) in TEST


def test_the_command_writes_a_table_and_a_report_in_which_text_stays_text(
    command, trained, lexical, tmp_path
):
    rows = (f'"<script>a</script>",b,{label}' for label in trained.labels)
    (tmp_path / "a.csv").write_text("\n".join(["premise,hypothesis,label", *rows]))
    given = f"--models={trained.path},{lexical.path}", f"--data={tmp_path}/a.csv"

    table = command("compare", *given, f"--out={tmp_path}/report.html")

    page = (tmp_path / "report.html").read_text("utf-8")
    assert "On 3 pairs of a.csv" in table and "always entailment" in table
    assert f"{trained.model.count_params() - trained.model.embedding.count_params():,}" in table
    assert page.count('src="data:image/png') == 2 and page.count("true \\ predicted") == 2
    assert "&lt;script&gt;a" in page and "<script" not in page


@pytest.mark.usefixtures("without_exports")
def test_rankers_are_compared_by_map_beside_bm25(command, ranker, trained, tmp_path):
    faq, other = (
        SAMPLE / "faq.csv",
        saved(tiny("gru_ranker"), tmp_path / "b"),
    )
    given = f"--models={ranker.path},{other.path}", f"--data={faq}", f"--out={tmp_path}/a.html"

    comparison = json.loads(command("compare", *given, "--json"))

    scores = ranker.evaluate(faq)
    assert {m["name"]: m["score"] for m in comparison["models"]}["run"] == pytest.approx(
        scores["map"]
    )
    assert comparison["baseline"]["score"] == pytest.approx(scores["baselines"]["bm25"]["map"])
    assert "best right answer" in (tmp_path / "a.html").read_text("utf-8")
    with pytest.raises(rtezoo.ConfigError, match="cannot be compared"):
        rtezoo.compare([ranker, trained], faq)
