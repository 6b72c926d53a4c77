"""The tokenizer in the graph gives the ids of the `tokenizers` library."""

import functools
import gzip
import json

import hypothesis
import pytest
import tensorflow as tf
from hypothesis import strategies as st

import rtezoo
from rtezoo import pretrained
from rtezoo.runtime.folder import TOKENIZER
from rtezoo.text.subwords.definition import library_tokenizer
from rtezoo.text.subwords.graph import graph_tokenizer
from tests.support import SHARED
from tests.tiny_tokenizers import KINDS, tiny_definition

every_kind = pytest.mark.parametrize("kind", [*KINDS, pytest.param("ours", marks=pytest.mark.slow)])
TEXTS = [
    *("", " ", "  two  spaces\tand a tab\n", "It's 1,000.50… isn’t it?", "follow....", "a\0b"),
    *(
        "Größe ÉCOLE e\u0301 ǅ İ ﬁ ½",
        "Это кошка.",
        "ΈΝΑΣ ΣΚΎΛΟΣ",
        "一个男人。かな한국어",
        "كلب يجري",
    ),
    *("बच्चे खेल रहे हैं", "👩‍👩‍👧 ok\u200b\u00a0x", "[SEP] </s> [UNK]", "▁low ▁", "x" * 300),
]


@functools.cache
def tokenizers_of(kind):
    if kind == "ours":
        file = pretrained.FOLDER / pretrained.TRANSFORMER / TOKENIZER
        definition = json.loads(gzip.decompress(file.read_bytes()))
    else:
        definition = tiny_definition(kind)
    return graph_tokenizer(definition), library_tokenizer(definition)


def assert_same_ids(kind, texts):
    ours, theirs = tokenizers_of(kind)
    ids = ours(tf.constant(texts, tf.string))

    found = tf.RaggedTensor.from_row_lengths(ids.values, ids.lengths).to_list()
    assert found == [each.ids for each in theirs.encode_batch(texts, add_special_tokens=False)]


@every_kind
def test_text_in_several_scripts(kind):
    assert_same_ids(kind, TEXTS)
    assert_same_ids(kind, [])


@every_kind
@hypothesis.given(st.lists(st.text() | st.text("aAdog .'ßé\n▁一"), max_size=20))
def test_any_text(kind, texts):
    assert_same_ids(kind, texts)


@pytest.mark.slow
@pytest.mark.skipif(not SHARED.exists(), reason="needs XNLI and MultiNLI")
@pytest.mark.parametrize("name", ["xnli_de/dev", "xnli_zh/dev", "multinli/dev_matched"])
def test_real_text(name):
    with gzip.open(SHARED / f"nli/{name}.jsonl.gz") as lines:
        assert_same_ids("ours", [json.loads(line)["premise"] for line in lines])


def test_a_part_that_it_cannot_follow_is_refused_by_name():
    definition = tiny_definition("wordpiece") | {"pre_tokenizer": {"type": "Digits"}}

    with pytest.raises(rtezoo.ConfigError, match="pre-tokenizer 'Digits'"):
        graph_tokenizer(definition)
