"""Writes tiny random checkpoints with `transformers`, and beside each its own outputs for PAIRS.

python -m tests.hub.make_checkpoints    # needs the `bench` extra
"""

import json
import shutil
from pathlib import Path

from tests.tiny_tokenizers import tiny_definition

FOLDER = Path(__file__).parents[1] / "fixtures/checkpoints"
PAIRS = [
    ("A dog runs through the snow.", "Nobody is eating outside."),
    ("It's raining", "Die Straße ist schön. 一个男人"),
    ("A man is playing a guitar on the street. " * 4, "A cat is sleeping on the bed."),
]
_SIZES = {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2}
_SIZES |= {"num_attention_heads": 2, "max_position_embeddings": 130}
_LABELS = {"id2label": dict(enumerate(["CONTRADICTION", "ENTAILMENT", "NEUTRAL"]))}
_DEBERTA = {
    "relative_attention": True,
    "position_biased_input": False,
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
    "position_buckets": 16,
    "pos_att_type": ["p2c", "c2p"],
    "pooler_hidden_size": 8,
}
KINDS = {  # The tokenizer, the family's name in `transformers`, and its settings.
    "bert": ("wordpiece", "Bert", _LABELS),
    "roberta": ("bpe", "Roberta", _LABELS | {"type_vocab_size": 1}),
    "xlm-roberta": ("unigram", "XLMRoberta", _LABELS | {"type_vocab_size": 2}),
    "deberta": ("unigram", "DebertaV2", _LABELS | _DEBERTA),
    "reranker": ("wordpiece", "Bert", {"num_labels": 1, "hidden_act": "gelu_new"}),
    "embedder": ("wordpiece", "Bert", {}),
}


def make(name, path):
    import sentence_transformers
    import torch
    import transformers
    from tokenizers import Tokenizer

    kind, family, settings = KINDS[name]
    tokenizer = Tokenizer.from_str(json.dumps(tiny_definition(kind)))
    pad = tokenizer.token_to_id("<pad>" if kind == "bpe" else "[PAD]")
    config = getattr(transformers, f"{family}Config")(
        vocab_size=tokenizer.get_vocab_size(), pad_token_id=pad, **_SIZES, **settings
    )
    head = "Model" if name == "embedder" else "ForSequenceClassification"
    model = getattr(transformers, family + head)(config).eval()
    torch.manual_seed(0)
    for key, weight in model.named_parameters():
        torch.nn.init.normal_(weight, float(key.endswith("LayerNorm.weight")), 0.5)
    model.save_pretrained(path)
    tokenizer.save(str(path / "tokenizer.json"), pretty=False)
    if name == "embedder":
        modules = {"Transformer": "", "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
        listed = [
            {"idx": n, "name": str(n), "path": at, "type": f"sentence_transformers.models.{module}"}
            for n, (module, at) in enumerate(modules.items())
        ]
        (path / "modules.json").write_text(json.dumps(listed))
        (path / "1_Pooling").mkdir()
        pooling = {"word_embedding_dimension": 8, "pooling_mode_mean_tokens": True}
        (path / "1_Pooling/config.json").write_text(json.dumps(pooling))
        encoder = sentence_transformers.SentenceTransformer(str(path))
        outputs = encoder.encode([first for first, _ in PAIRS]).tolist()
    else:
        outputs = []
        for encoded in tokenizer.encode_batch(PAIRS):
            ids, types = torch.tensor([encoded.ids]), torch.tensor([encoded.type_ids])
            outputs.append(model(ids, token_type_ids=types).logits[0].tolist())
    (path / "outputs.json").write_text(json.dumps(outputs))


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    for each in KINDS:
        make(each, FOLDER / each)
