"""The tokenizers of pretrained transformers, read from their `tokenizer.json`."""
