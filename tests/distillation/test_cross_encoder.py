"""A Hugging Face teacher, on a small random DeBERTa. It needs the `teacher` extra."""

import numpy as np
import pytest

import rtezoo
from rtezoo import tasks
from tests.support import WORDS, sample

ENTAILMENT = tasks.find("entailment")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


def save_deberta(path, kind):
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
    model = kind(config).eval()
    for part in (tokenizer, model):
        part.save_pretrained(path)
    return tokenizer, model


@pytest.mark.parametrize("repeats", [1, 9], ids=["short", "beyond-its-buckets"])
def test_its_probabilities_are_the_plain_models_under_our_labels(tmp_path, repeats):
    tokenizer, model = save_deberta(tmp_path, transformers.DebertaV2ForSequenceClassification)
    rows = [(premise * repeats, *rest) for premise, *rest in sample("train", 80)]

    out = rtezoo.label(tmp_path, rows, out=tmp_path / "a.jsonl", verbose=False)

    with torch.no_grad():
        logits = [model(**tokenizer(*row[:2], return_tensors="pt")).logits[0] for row in rows]
    expected = torch.stack(logits).softmax(dim=1).numpy()[:, [1, 2, 0]]
    assert np.ptp(expected, axis=0).max() > 0.05
    np.testing.assert_allclose(ENTAILMENT.read(out, "train").teacher, expected, atol=1e-4)


def test_a_model_without_a_trained_classifier_is_refused(tmp_path):
    save_deberta(tmp_path, transformers.DebertaV2Model)

    with pytest.raises(rtezoo.ConfigError, match="no trained classifier"):
        rtezoo.label(tmp_path, sample("dev"), out=tmp_path / "a.jsonl", verbose=False)
