"""Models on a transformer, which usually starts from a pretrained checkpoint."""
