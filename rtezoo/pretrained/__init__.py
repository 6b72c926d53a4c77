"""The trained models that come with the package: run folders with compact weights."""

from pathlib import Path

NAMES = TRANSFORMER, WORDS = "cross_encoder_en", "fast_align_en"
VECTOR_SIZE = 300  # Of the second's word vectors.
FOLDER = Path(__file__).parent
