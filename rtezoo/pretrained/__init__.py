"""The trained models that come with the package: run folders with compact weights."""

from pathlib import Path

WORDS = "fast_align_en"
NAMES = (WORDS,)
VECTOR_SIZE = 300  # Of its word vectors.
FOLDER = Path(__file__).parent
