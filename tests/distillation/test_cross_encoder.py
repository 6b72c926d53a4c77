"""A teacher on PyTorch: a small random DeBERTa-v2, which the zoo lacks."""

import json

import numpy as np
import pytest

import rtezoo
from rtezoo import tasks
from tests.support import WORDS, keyed_vectors, sample

ENTAILMENT = tasks.find("entailment")
pytestmark = pytest.mark.slow


def save_deberta(path, kind="DebertaV2ForSequenceClassification"):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    tokenizer = transformers.BertTokenizer({word: n for n, word in enumerate(words)})
    config = transformers.DebertaV2Config(
        vocab_size=len(words),
        hidden_size=16,
        pooler_hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=0.3,
        relative_attention=True,
        position_buckets=32,
        pos_att_type=["p2c", "c2p"],
        id2label=dict(enumerate(["CONTRADICTION", "ENTAILMENT", "NEUTRAL"])),
    )
    torch.manual_seed(0)
    model = getattr(transformers, kind)(config).eval()
    for part in (tokenizer, model):
        part.save_pretrained(path)
    return tokenizer, model


@pytest.mark.parametrize("repeats", [1, 9], ids=["short", "beyond-its-buckets"])
def test_its_probabilities_are_the_plain_models_under_our_labels(tmp_path, repeats):
    tokenizer, model = save_deberta(tmp_path)
    rows = [(premise * repeats, *rest) for premise, *rest in sample("train", 80)]

    out = rtezoo.label(tmp_path, rows, out=tmp_path / "a.jsonl", verbose=False)

    logits = [model(**tokenizer(*row[:2], return_tensors="pt")).logits[0] for row in rows]
    expected = np.array([each.softmax(dim=0).tolist() for each in logits])[:, [1, 2, 0]]
    assert np.ptp(expected, axis=0).max() > 0.05
    np.testing.assert_allclose(ENTAILMENT.read(out, "train").teacher, expected, atol=1e-4)


def test_a_model_without_a_trained_classifier_is_refused(tmp_path):
    save_deberta(tmp_path, "DebertaV2Model")

    with pytest.raises(rtezoo.ConfigError, match="no trained classifier"):
        rtezoo.label(tmp_path, sample("dev"), out=tmp_path / "a.jsonl", verbose=False)


def labelled(teacher, pairs, **options):
    out = rtezoo.label(teacher, pairs, out=teacher / "a.jsonl", verbose=False, **options)
    return [json.loads(line) for line in out.read_text().splitlines()]


def test_a_folder_without_its_tokenizers_files_is_refused(tmp_path):
    save_deberta(tmp_path)
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()

    with pytest.raises(rtezoo.ConfigError, match="lacks its tokenizer's files"):
        labelled(tmp_path, [("a dog runs", "an animal sleeps")])


def test_a_special_tokens_name_in_a_text_is_only_text(tmp_path):
    save_deberta(tmp_path)

    written, spaced = labelled(tmp_path, [("a [SEP] dog", "runs"), ("a [ SEP ] dog", "runs")])

    assert written["teacher_p_NEUTRAL"] == pytest.approx(spaced["teacher_p_NEUTRAL"], abs=1e-5)


def test_a_pair_that_it_would_cut_is_refused_by_line_unless_it_may_be_cut(tmp_path):
    save_deberta(tmp_path)
    lines = ["premise,hypothesis", *(f"{'dog ' * count},runs" for count in (508, 509))]
    (pairs := tmp_path / "pairs.csv").write_text("\n".join(lines))

    with pytest.raises(rtezoo.DataError, match=r"pairs\.csv:3: .* 512 tokens.*`truncate=True`"):
        labelled(tmp_path, pairs)
    whole, cut = labelled(tmp_path, pairs, truncate=True)

    assert cut["teacher_p_NEUTRAL"] == pytest.approx(whole["teacher_p_NEUTRAL"], abs=1e-5)


def test_no_new_pair_is_longer_than_it_reads(tmp_path):
    save_deberta(tmp_path)
    pairs = [("a dog " * 200, "the man sleeps"), ("two park", "an animal " * 200)]

    rows = labelled(tmp_path, pairs, augment=30, vectors=keyed_vectors())

    assert 2 < len(rows) < 32
    assert max(len(f"{row['premise']} {row['hypothesis']}".split()) for row in rows) < 510
