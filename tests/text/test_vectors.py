import gzip

import numpy as np
import pytest
from gensim.models import FastText, fasttext

import rtezoo
from rtezoo import DataError
from rtezoo.text.vectors import load_vectors
from rtezoo.text.vocabulary import count_words
from rtezoo.training.initialization import grown_model
from tests.support import keyed_vectors

LINES = "the 1 2 3\nDog 7 7 7\n. . . 0 0 1\nnew\u00a0york 0 1 0\n1 5 5 5\ndog 4 5 6\nParis 9 8 7\n"
WANTED = {"dog": [4, 5, 6], "paris": [9, 8, 7], "1": [5, 5, 5]}


def as_dict(vectors):
    return dict(zip(vectors.words, vectors.matrix.tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", LINES.encode()),
        ("glove.txt.gz", gzip.compress(LINES.encode(), mtime=0)),
        ("word2vec.txt", f"7 3\n{LINES}".encode()),
        ("fasttext.vec", f"7 3\n{LINES}".replace("\n", " \n").encode()),
        ("mac.txt", LINES.replace("\n", "\r").encode()),
        ("mac.vec.gz", gzip.compress(f"7 3\n{LINES}".replace("\n", "\r").encode(), mtime=0)),
        ("windows.txt", f"\ufeff{LINES}\n".replace("\n", "\r\n").encode()),
    ],
)
def test_text_files_give_the_wanted_and_the_frequent_words(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)

    vectors = load_vectors(tmp_path / name, [*WANTED, ".", "new", "absent"], frequent=1)

    assert as_dict(vectors) == {"the": [1, 2, 3], **WANTED}


@pytest.mark.parametrize("name", ["vectors.bin", "vectors.bin.gz", "misnamed.txt"])
def test_word2vec_binary_is_told_by_its_content(tmp_path, name):
    keyed = keyed_vectors()
    keyed.save_word2vec_format(str(tmp_path / name), binary=True)

    vectors = load_vectors(tmp_path / name, ["park"], frequent=2)

    assert as_dict(vectors) == {word: keyed[word].tolist() for word in ("a", "dog", "park")}


def test_a_binary_record_may_span_blocks_and_hold_any_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr("rtezoo.text.vector_files._BYTES_AT_ONCE", 5)
    numbers = {"a": b" \n  ", "caf\u00e9": b"\n\n\n ", "z": b"\0\0\x80?"}
    records = (f"{word} ".encode() + value + b"\n" for word, value in numbers.items())
    (tmp_path / "v.bin").write_bytes(b"3 1\n" + b"".join(records))

    vectors = load_vectors(tmp_path / "v.bin", numbers)

    assert as_dict(vectors) == {w: np.frombuffer(v, "<f4").tolist() for w, v in numbers.items()}


def test_a_fasttext_model_also_spells_out_words_that_it_lacks(tmp_path):
    model = FastText([["dog", "runs"]], vector_size=4, min_count=1, bucket=50, workers=1)
    fasttext.save_facebook_model(model, str(tmp_path / "model.bin"))

    vectors = load_vectors(tmp_path / "model.bin", ["dog", "dogs"])

    assert vectors.words == ["dog", "dogs"]
    np.testing.assert_allclose(vectors.matrix, model.wv[["dog", "dogs"]], atol=1e-6)


def test_a_gensim_name_is_downloaded_and_a_wrong_one_gets_the_nearest(monkeypatch):
    monkeypatch.setattr("gensim.downloader.info", lambda: {"models": {"glove-twitter-25": {}}})
    monkeypatch.setattr("gensim.downloader.load", {"glove-twitter-25": keyed_vectors()}.get)

    assert load_vectors("glove-twitter-25", ["dog"]).words == ["dog"]
    with pytest.raises(DataError, match="Did you mean 'glove-twitter-25'"):
        load_vectors("glove-twiter-25", ["dog"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"", "not a word followed by numbers"),
        (b"premise,hypothesis\n", "not a word followed by numbers"),
        (b"the 1 2 3\ndog 1 2\n", "line 2 has 2 numbers, not 3"),
        (b"dog 1 nan 3\n", "'dog' is not finite"),
        (b"cat 1 2 3\n", "no word of the vocabulary"),
        (b"dog 1 2 3\nDog 1 x 3\n", "cannot read word vectors"),
        (b"5 3\ndog \x00\x00", "ends after 0 of its 5 words"),
        ((793712314).to_bytes(4, "little") + b"\x0c\x00", "cannot read word vectors"),
    ],
)
def test_an_unusable_file_is_named_with_its_fault(tmp_path, content, message):
    if content is not None:
        (tmp_path / "v.txt").write_bytes(content)

    with pytest.raises(DataError, match=rf"v\.txt.*{message}"):
        load_vectors(tmp_path / "v.txt", ["dog"])


@pytest.mark.parametrize("is_file", [False, True])
def test_eszett_has_its_own_vector_only_where_the_source_has_both_spellings(tmp_path, is_file):
    keyed = keyed_vectors(["Groß", "gross", "groß", "Straße", "fuss", "Της", "της", "τησ", "10³"])
    keyed.save_word2vec_format(str(tmp_path / "v.txt"))
    read_as = {"groß": "groß", "GROẞ": "groß", "Gross": "gross", "Fuß": "fuss", "της": "της"}
    read_as |= {"Straße": "Straße", "STRASSE": "Straße"}
    source = tmp_path / "v.txt" if is_file else keyed

    model = rtezoo.build("siamese_bilstm", vocabulary=[*read_as, "103"], vectors=source, units=4)

    found = model.embedding(model.preprocessor.ids(list(read_as))).expanded().values
    np.testing.assert_allclose(found, keyed[read_as.values()], rtol=1e-6)
    assert "103" not in model.word_vectors().words
    assert len(set(model.preprocessor.ids(["weiß weiss"]).values.numpy())) == 1
    assert sorted(load_vectors(model.word_vectors(), ["gross"]).words) == ["gross", "groß"]


def test_fine_tuning_takes_both_spellings_and_keeps_what_unknown_words_had():
    keyed = keyed_vectors(["dog", "gross", "groß"])
    old = rtezoo.build("siamese_bilstm", vocabulary=["dog"], vectors=keyed, units=4)

    new = grown_model(old, old.options, old.labels, count_words(["dog groß"]), keyed)

    before, after = (
        model.embedding(model.preprocessor.ids(["groß zorblax"])).expanded().values
        for model in (old, new)
    )
    np.testing.assert_array_equal(after, [keyed["groß"], before[1]])


def test_a_built_model_reads_its_words_with_their_frozen_vectors():
    keyed = keyed_vectors()

    model = rtezoo.build("siamese_bilstm", vocabulary=["Zebra", "DOG"], vectors=keyed, units=4)

    assert model.spec.vocabulary == ("dog", "zebra")
    read = model.embedding(model.preprocessor.ids(["Dog"])).expanded().values
    np.testing.assert_array_equal(read, [keyed["dog"]])
    assert model.embedding.trainable_weights == []
