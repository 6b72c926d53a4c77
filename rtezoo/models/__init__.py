"""The models, one family to a file, and the classes that a new model starts from.

Importing this package lets `keras.saving.load_model` open any of them.
"""

from rtezoo.models.base import PairModel, Spec
from rtezoo.models.classifiers.siamese import SiameseModel, SiameseOptions
from rtezoo.models.rankers.base import Ranker, RankerOptions
from rtezoo.models.scoring import RankerOutput, ScoringModel
from rtezoo.models.transformers.base import TransformerModel
from rtezoo.models.words import WordModel, WordOptions

__all__ = [
    "PairModel",
    "Ranker",
    "RankerOptions",
    "RankerOutput",
    "ScoringModel",
    "SiameseModel",
    "SiameseOptions",
    "Spec",
    "TransformerModel",
    "WordModel",
    "WordOptions",
]
