"""Real checkpoints against `transformers`. It needs the `teacher` extra, and downloads 3 GB."""

import os

import numpy as np
import pytest
import tensorflow as tf

import rtezoo
from rtezoo.runtime import folder
from tests.support import columns
from tests.text.subwords.test_graph import TEXTS

PAIRS = [
    ("The invoice was paid on 3 March, two days late.", "The payment wasn't on time."),
    ("Die Straße ist schön. 一个男人在弹吉他。", "Это кошка 👍"),
    ("A man is playing a guitar on the street. " * 30, "Someone makes music."),
]
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("RTEZOO_TEST_HUB" not in os.environ, reason="set RTEZOO_TEST_HUB=1"),
]


@pytest.mark.parametrize(
    "name",
    [
        "cross-encoder/nli-deberta-v3-xsmall",
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
    ],
)
def test_it_has_the_same_ids_and_outputs(name):
    """An encoder without a classifier is compared by its mean state."""
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    library = pytest.importorskip("tokenizers").Tokenizer
    path = folder.locate(f"hf://{name}")
    model = rtezoo.Run(*folder.read(path, truncate=True, bare=True)).model
    tokenizer = library.from_file(str(path / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(model.options.max_tokens)

    plain = [text for text in TEXTS if "</s>" not in text]
    ids = model.preprocessor.wrapped(model.preprocessor.ids(tf.constant(plain)))[0]
    assert ids.values.numpy().tolist() == [n for e in tokenizer.encode_batch(plain) for n in e.ids]
    if model.joins:
        ours = model(columns(PAIRS, model.fields)).numpy().reshape(len(PAIRS), -1)
        net = transformers.AutoModelForSequenceClassification.from_pretrained(path)
        inputs = (map(torch.tensor, ([e.ids], [e.type_ids])) for e in tokenizer.encode_batch(PAIRS))
        theirs = [net(ids, token_type_ids=types).logits[0].tolist() for ids, types in inputs]
    else:
        texts = [first for first, _ in PAIRS]
        ours, net = model.embed(tf.constant(texts)), transformers.AutoModel.from_pretrained(path)
        states = (net(torch.tensor([e.ids]))[0][0] for e in tokenizer.encode_batch(texts))
        theirs = [torch.nn.functional.normalize(each.mean(0), dim=0).tolist() for each in states]
        ours = tf.math.l2_normalize(ours, 1)
    print(f"{name}: {np.abs(np.subtract(ours, theirs)).max():.1e}")
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
