"""Small tokenizers of each kind, laid out like the files of BERT, DeBERTa-v3 and RoBERTa."""

import collections
import functools
import json
import math
import re
import string

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

KINDS = ("wordpiece", "unigram", "bpe")
_TEXT = """A man is playing a guitar on the street. The woman and two children are walking in the
park. A dog runs through the snow, and a cat is sleeping on the bed. Nobody is eating outside.
People are not sitting there; it's raining. How do I reset my password? What does the order cost?
It was 1000 or 2000... Die Straße ist schön. Où est le café?
Это кошка. Ένας σκύλος. 一个男人在弹吉他。"""
_ALPHABET = sorted(set(_TEXT + _TEXT.lower() + string.printable) - set(string.whitespace))


@functools.cache
def tiny_definition(kind):
    """Returns a parsed `tokenizer.json` of a few hundred pieces. Tests must not change it."""
    makers = {"wordpiece": _wordpiece, "unigram": _unigram, "bpe": _bpe}
    return json.loads(makers[kind]().to_str())


def _common_parts(words, count):
    """Returns the commonest substrings. The library's trainers break ties at random."""
    parts = collections.Counter(
        word[start:end]
        for word in words
        for start in range(len(word))
        for end in range(start + 2, len(word) + 1)
    )
    return dict(parts.most_common(count))


def _wordpiece():
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words = [word for word, _ in pre_tokenizers.BertPreTokenizer().pre_tokenize_str(_TEXT.lower())]
    endings = [f"##{part}" for part in [*_ALPHABET, *_common_parts(words, 40)]]
    pieces = dict.fromkeys([*special, *_ALPHABET, *words, *endings])
    tokenizer = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(pieces)}))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(special)
    return tokenizer


def _unigram():
    special = ["[PAD]", "[CLS]", "[SEP]", "[UNK]"]
    words = [f"▁{word}" for word in _TEXT.split()]
    counts = dict.fromkeys(["▁", *_ALPHABET, *words], 1) | _common_parts(words, 150)
    scored = [(piece, math.log(n / 1000) - i / 997) for i, (piece, n) in enumerate(counts.items())]
    tokenizer = Tokenizer(models.Unigram([(token, 0.0) for token in special] + scored, unk_id=3))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Strip(), normalizers.Replace(Regex(" {2,}"), " ")]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 1), ("[SEP]", 2)]
    )
    tokenizer.add_special_tokens(special)
    return tokenizer


def _bpe():
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=False)
    words = [" ".join(word) for word, _ in splitter.pre_tokenize_str(_TEXT)]
    merges = []
    for _ in range(150):
        pairs = collections.Counter(
            pair for word in words for pair in zip(word.split(), word.split()[1:], strict=False)
        )
        a, b = max(pairs, key=pairs.get)
        merges.append((a, b))
        gaps = re.compile(rf"(?<!\S)({re.escape(a)}) ({re.escape(b)})(?!\S)")
        words = [gaps.sub(r"\1\2", word) for word in words]
    pieces = dict.fromkeys([*special, *sorted(splitter.alphabet()), *map("".join, merges)])
    tokenizer = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, merges))
    tokenizer.pre_tokenizer = splitter
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.add_special_tokens(special)
    return tokenizer
