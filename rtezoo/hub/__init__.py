"""Hugging Face checkpoints, from the hub or a folder: safetensors and JSON, and never any code."""
