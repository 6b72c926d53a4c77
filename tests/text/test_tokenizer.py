import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from rtezoo import DataError
from rtezoo.text.tokenizer import EMPTY, MAX_TOKENS, as_tensor, refusing_long_text, tokenize
from rtezoo.text.vocabulary import Vocabulary, count_words, folded


def tokens_of(text):
    return [token.decode() for token in tokenize(as_tensor([text]))[0].numpy()]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("A dog RUNS.", "a dog runs ."),
        ("It costs $3.50... or 1,000?", "it costs $ 3.50 ... or 1,000 ?"),
        ("She doesn’t like Bob's T-shirt", "she does n't like bob 's t - shirt"),
        ("does n't like bob 's", "does n't like bob 's"),
        ("'mère' or 'sí', José's", "' mère ' or ' sí ' , josé 's"),
        ("it's狗", "it 's 狗"),
        ("“Hi” ``there''", '" hi " " there "'),
        ("cafe\u0301\u00a0ＣＡＦÉ", "café café"),
        ("\ufeffsoft\u00adware\x00bug", "software bug"),
        ("狗在跑 Собака бежит कुत्ता", "狗 在 跑 собака бежит कुत्ता"),
        ("", EMPTY),
        (" \t\n\u2003", EMPTY),
        (EMPTY, "< empty >"),
        (b"bad \xff byte", "bad \ufffd byte"),
    ],
)
def test_text_is_split_as_word_vectors_expect(text, tokens):
    assert tokens_of(text) == tokens.split()


@pytest.mark.parametrize("mark", [*"ʼ´`′‛ʹˊ΄᾿＇｀ꞌ\x92", "â€™"])
def test_what_stands_for_an_apostrophe_keeps_the_negation_and_the_clitics(mark):
    text = "She DOESN'T, shouldn't've, and José's dog's in, I'm told".replace("'", mark)

    expected = "she does n't , should n't 've , and josé 's dog 's in , i 'm told"
    assert tokens_of(text) == expected.split()


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        (b"doesn\x92t", "does n't"),
        ("canʻt O´Brien lʼhomme", "ca n't o ' brien l ' homme"),
        ("Hawaiʻi soʻm пʼять 5′10 `sed` ``t''", 'hawaiʻi soʻm пʼять 5 ′ 10 ` sed ` " t "'),
        ("'MÈRE' 'm\u0303a' 'dé' 'reçu'", "' mère ' ' m\u0303a ' ' dé ' ' reçu '"),
        ("1½ cups, 2¾in, ½3", "1 1 ⁄ 2 cups , 2 3 ⁄ 4 in , 1 ⁄ 2 3"),
        ("10³ 2¹⁰ 3.5² 101₂ 1¹⁄₂", "10 3 2 10 3.5 2 101 2 1 1 ⁄ 2"),
        ("In 2019.¹ ²34 x₁² ①②③5", "in 2019 . 1 2 34 x1 2 1 2 3 5"),
        ("m² H₂O C₆H₁₂O₆ ½ １２", "m2 h2o c6h12o6 1 ⁄ 2 12"),
    ],
)
def test_a_rare_character_does_not_make_another_word_or_number(text, tokens):
    assert tokens_of(text) == tokens.split()


@given(st.text("aßSẞ1½²₂.´ ") | st.text())
def test_folding_twice_changes_nothing(word):
    for keep_eszett in (False, True):
        once = folded([word], keep_eszett)
        assert folded(once, keep_eszett) == once


@given(st.lists(st.text(st.characters()) | st.binary(), max_size=5))
def test_any_text_has_a_token_and_the_same_ones_in_any_batch(texts):
    tokens, lengths = tokenize(as_tensor(texts))

    assert (lengths.numpy() > 0).all()
    assert [t.decode() for t in tokens.numpy()] == [t for text in texts for t in tokens_of(text)]


def test_text_past_the_limit_is_refused_and_never_cut():
    assert len(tokens_of("word " * MAX_TOKENS)) == MAX_TOKENS
    with pytest.raises(DataError, match=r"4,096 tokens.*'Once upon word"), refusing_long_text():
        tokens_of("Once upon " + "word " * MAX_TOKENS)


@pytest.mark.parametrize("texts", ["one text", ["fine", None], [float("nan")]])
def test_what_is_not_a_list_of_texts_is_refused(texts):
    with pytest.raises(DataError, match="Expected a"):
        as_tensor(texts)


@pytest.mark.parametrize("words", [(), ("dog", "cat")])
def test_an_unknown_word_matches_itself_and_no_other(words):
    ids = Vocabulary(words)(tf.constant(["zorblax", "quux", "zorblax", "cat"])).numpy()

    assert ids[0] == ids[2] != ids[1]
    assert min(ids[:3]) >= len(words)
    assert (ids[3] == 1) == bool(words)


def test_words_are_counted_as_the_tokenizer_spells_them():
    assert count_words(["Dog dog.", ""]) == {"dog": 2, ".": 1}
