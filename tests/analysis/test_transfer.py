import collections
import gzip
import json

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import rtezoo
from rtezoo.analysis.transfer import controls, probes, protocols
from rtezoo.analysis.transfer.retrieval import ranking_scores
from rtezoo.analysis.transfer.suite import read_tasks
from rtezoo.analysis.transfer.tasks import TASKS
from rtezoo.text.vectors import Vectors
from tests.support import SHARED, WORDS, keyed_vectors, tiny

SETS = ("deft-forum", "deft-news", "headlines", "images", "OnWN", "tweet-news")


def oracle(sentences):
    """Every sentence of the made-up tasks opens with a number from 0 to 5, and this shows it."""
    numbers = np.array([int(sentence[:1] or 0) for sentence in sentences])
    angle = numbers * np.pi / 10
    return np.column_stack([np.eye(6)[numbers] / 12, np.cos(angle), np.sin(angle)]) * 300


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("senteval")

    def write(name, line, head="", encoding="utf-8"):
        (path := root / "downstream" / name).parent.mkdir(parents=True, exist_ok=True)
        content = (head + "".join(f"{line(n % 6, n)}\r\n" for n in range(36))).encode(encoding)
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)

    for stem in ("MR/rt-polarity", "CR/custrev", "MPQA/mpqa"):
        write(f"{stem}.neg.gz", lambda k, n: f"0 café\x85 {n}", encoding="latin-1")
        write(f"{stem}.pos", lambda k, n: f"5 fine {n}")
    write("SUBJ/subj.objective", lambda k, n: f"1 fact {n}")
    write("SUBJ/subj.subjective", lambda k, n: f"4 view {n}")
    for split, sick in (("train", "train"), ("dev", "trial"), ("test", "test_annotated")):
        write(f"SST/binary/sentiment-{split}", lambda k, n: f"{k} film \t{k // 3}")
        write(f"SST/fine/sentiment-{split}", lambda k, n: f"{k % 5} {k % 5} film")
        write(f"GoEmotions/{split}.tsv", lambda k, n: f"{k} so\t{'1,27' if k > 2 else 4}\tid")
        write(
            f"MRPC/msr_paraphrase_{split}.txt",
            lambda k, n: f'{int(k < 2)}\t1\t2\t0 "a\t{k} b',
            "\ufeffQuality\n",
        )
        write(
            f"SICK/SICK_{sick}.txt",
            lambda k, n: f"{n}\t0 a\t{k} b\t{5 - 0.7 * k:.1f}\t{'NEUTRAL' if k else 'ENTAILMENT'}",
            "pair_ID\n",
        )
        write(
            f"STS/STSBenchmark/sts-{split}.csv",
            lambda k, n: f"g\tf\ty\t1\t{5 - k}.0\t0 a\t{k} b\tsource",
        )
        features = np.eye(6, dtype=np.float16)
        np.savez(
            root / f"{split}.npz",
            features=features,
            captions=[[f"{k} a", f"{k} b"] * 100 for k in range(6)],
        )
    for name in ("train_5500", "TREC_10"):
        write(f"TREC/{name}.label", lambda k, n: f"{('HUM', 'LOC', 'NUM')[k // 2]}:x {k} who ?")
    for name in SETS:
        write(f"STS/STS14-en-test/STS.input.{name}.txt", lambda k, n: f"0 a\t{k} b")
        write(f"STS/STS14-en-test/STS.gs.{name}.txt", lambda k, n: "" if n == 3 else 5 - k)
    return root


def test_every_task_is_solved_by_vectors_that_hold_its_answers_each_encoded_once(folder):
    seen = collections.Counter()

    results = rtezoo.transfer(lambda s: seen.update(s) or oracle(s), folder, verbose=False)

    assert list(results) == list(TASKS)
    for task, scores in json.loads(json.dumps(results)).items():
        assert min(scores[name] for name in TASKS[task].shown) > 0.96, task
    assert results["Retrieval"]["image_median_rank"] == 1
    assert set(seen.values()) == {1} and "0 café\x85 7" in seen


def test_constant_vectors_earn_nothing(folder):
    tasks = ["mr", "SICKRelatedness", "sts_14", "retrieval"]

    results = rtezoo.transfer(lambda s: np.ones((len(s), 3)), folder, tasks=tasks, verbose=False)

    assert results["MR"]["accuracy"] < 0.55
    assert results["SICK-R"]["pearson"] == results["STS14"]["spearman"] == 0
    assert results["Retrieval"]["image_r_at_5"] == 0


def test_the_probe_chooses_and_predicts_as_a_grid_search_does():
    random = np.random.default_rng(0)
    x = random.normal(3, 0.2, (300, 40))
    y = (x[:, :9].sum(axis=1) + random.normal(0, 0.5, 300) > 27.3).astype(int)
    folds, exact = probes.stratified(y, 3), LogisticRegression(solver="newton-cholesky", tol=1e-8)

    probe = probes.tuned(x, y, protocols.NARROW, folds)

    search = GridSearchCV(exact, {"C": protocols.NARROW}, cv=folds).fit(x, y)
    assert search.best_params_ == {"C": probe.regression.C}
    np.testing.assert_allclose(probe.probabilities(x), search.predict_proba(x), atol=0.01)


def test_an_image_is_found_at_its_best_captions_rank():
    cosines = np.array([[0.1, 0.5], [0.6, 0.2], [0.7, 0.3], [0.8, 0.9]])

    scores = ranking_scores(cosines)

    assert (scores["caption_r_at_1"], scores["caption_median_rank"]) == (0.5, 2)  # Ranks 3 and 1.
    assert (scores["image_r_at_1"], scores["image_r_at_5"]) == (0.5, 1)  # Ranks 2, 1, 2 and 1.


def test_the_controls_average_known_words_and_forget_the_training():
    run = rtezoo.Run(tiny("infersent_gru", vectors=keyed_vectors()))
    table = keyed_vectors()

    averaged = controls.averaged(Vectors(WORDS, table.vectors))(["The dog, Zorblax!", "?"])
    untrained = controls.untrained(run)

    np.testing.assert_allclose(averaged, [(table["the"] + table["dog"]) / 2, np.zeros(6)])
    assert not np.allclose(untrained(["a dog"]), run.embed(["a dog"]), atol=1e-2)
    np.testing.assert_array_equal(untrained.__self__.model.word_vectors().matrix, table.vectors)


def test_the_command_shows_a_run_beside_its_controls(command, trained, folder):
    given = "transfer", f"--model={trained.path}", f"--data={folder}", "--tasks=mrpc,STS14"

    table = command(*given, "--controls")
    results = json.loads(command(*given, "--json", "--folds=2"))

    assert table.split()[:6] == ["task", "score", "run", "averaged", "vectors", "untrained"]
    assert f"{results['STS14']['spearman']:.3f}" in table.splitlines()[-1]
    assert results["MRPC"]["folds"] == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "sentiment-train holds no examples"), ("a\t1\nb\t7\n", "sentiment-train:2: 'b")],
)
def test_a_faulty_file_is_named(tmp_path, content, message):
    (tmp_path / "SST/binary").mkdir(parents=True)
    (tmp_path / "SST/binary/sentiment-train").write_text(content)

    with pytest.raises(rtezoo.DataError, match=message):
        rtezoo.transfer(oracle, tmp_path, verbose=False)


def test_mistakes_are_refused_by_name(folder, tmp_path, lexical):
    for encoder, data, tasks, message in [
        (oracle, folder, ["SICK"], "Did you mean 'SICK-"),
        (oracle, tmp_path, ["CR"], "CR/custrev.neg is not under"),
        (oracle, tmp_path, None, "Found no transfer task"),
        (lambda s: oracle(s)[1:], folder, ["CR"], "turned 72 sentences into"),
        (lambda s: oracle(s) * np.nan, folder, ["CR"], "not finite"),
        (lexical, folder, None, "has no sentence vectors"),
    ]:
        with pytest.raises(rtezoo.RtezooError, match=message):
            rtezoo.transfer(encoder, data, tasks=tasks, verbose=False)


@pytest.mark.slow
@pytest.mark.skipif(not (SHARED / "transfer").is_dir(), reason="needs the public data")
def test_the_public_files_have_their_published_sizes():
    examples = read_tasks([SHARED / "transfer", SHARED / "captions"])

    sizes = {task: [len(split.gold) for split in of.values()] for task, of in examples.items()}

    assert sizes == {
        "MR": [10662],
        "CR": [3775],
        "SUBJ": [10000],
        "MPQA": [10606],
        "SST-2": [67349, 872, 1821],
        "SST-5": [8544, 1101, 2210],
        "TREC": [5452, 500],
        "GoEmotions": [5426, 5427],
        "MRPC": [4076, 1725],
        "SICK-E": [4500, 500, 4927],
        "SICK-R": [4500, 500, 4927],
        "STS-B": [5749, 1500, 1379],
        "STS14": [450, 300, 750, 750, 750, 750],
        "Retrieval": [2000, 500, 1000],
    }
