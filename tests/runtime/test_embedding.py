import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rtezoo
from rtezoo.cli import embed
from tests.support import PAIRS

LINES = ["A dog runs.", "", 'Two "cooks", one soup', "A dog runs.", "text"]


def test_the_command_writes_a_vector_for_each_line_or_row_in_order(
    command, trained, tmp_path, monkeypatch
):
    monkeypatch.setattr(embed, "_TEXTS_AT_ONCE", 2)
    (tmp_path / "a.txt").write_text("\r\n".join(LINES), "utf-16")
    pd.DataFrame({"id": range(5), "Sentence": LINES}).to_csv(tmp_path / "a.csv", sep=";")
    pd.DataFrame({"text": LINES}).to_csv(tmp_path / "b.csv", index=False)
    (tmp_path / "empty.txt").touch()

    for name, lines in (("a.txt", LINES), ("a.csv", LINES), ("b.csv", LINES), ("empty.txt", [])):
        command(
            "embed",
            f"--model={trained.path}",
            f"--data={tmp_path / name}",
            f"--out={tmp_path}/x.npy",
            "--overwrite",
        )
        np.testing.assert_allclose(np.load(tmp_path / "x.npy"), trained.embed(lines), atol=1e-6)


def test_a_refusal_says_why_and_leaves_no_file(command, trained, lexical, tmp_path):
    (tmp_path / "a.txt").write_text("fine\n" + "word " * 5000)
    given = f"--data={tmp_path}/a.txt", f"--out={tmp_path}/x.npy"

    assert "by itself" in command("embed", f"--model={lexical.path}", *given, fails=True)
    assert "a.txt:2: A text is longer" in command(
        "embed", f"--model={trained.path}", *given, fails=True
    )
    assert [path.name for path in tmp_path.iterdir()] == ["a.txt"]

    command("embed", f"--model={trained.path}", *given, "--truncate")
    np.testing.assert_allclose(
        np.load(tmp_path / "x.npy")[1:], trained.embed(["word " * 4096]), atol=1e-5
    )


def test_the_transformer_survives_a_pipeline_cloning_and_pickling(trained):
    texts, labels = ["a dog runs", "nobody is cooking"] * 6, [0, 1] * 6
    pipeline = make_pipeline(rtezoo.Embedder(trained), StandardScaler(), LogisticRegression())

    copy = pickle.loads(pickle.dumps(clone(pipeline).fit(texts, labels)))

    assert cross_val_score(pipeline, pd.Series(texts), labels, cv=3).tolist() == [1, 1, 1]
    assert copy.predict(texts).tolist() == labels
    np.testing.assert_allclose(
        copy[0].transform(pd.DataFrame(texts)), trained.embed(texts), atol=1e-6
    )


def test_the_transformer_turns_pairs_into_features_with_any_run(trained, lexical, ranker):
    u, v = (trained.embed(side) for side in zip(*PAIRS, strict=True))

    encoded, classified, ranked = (
        rtezoo.Embedder(r).fit_transform(PAIRS) for r in (trained, lexical, ranker)
    )

    np.testing.assert_allclose(encoded, np.hstack([abs(u - v), u * v]))
    np.testing.assert_allclose(classified, lexical.predict_proba(PAIRS))
    np.testing.assert_allclose(ranked[:, 0], ranker.predict(PAIRS))
    with pytest.raises(rtezoo.DataError, match="Put it in a list"):
        rtezoo.Embedder(trained).transform("one text")


def test_a_pickle_finds_the_packaged_model_by_its_name():
    embedder = rtezoo.Embedder("fast_align_en")

    assert pickle.loads(pickle.dumps(embedder)).transform(PAIRS[:1]).shape == (1, 3)
