"""BM25 over the tokenizer's words: a baseline for rankers, and a source of hard negatives."""

import logging
from collections.abc import Iterable

import numpy as np

from rtezoo.text.english import is_content_word

_PAIRS_AT_ONCE = 50_000


class BM25:
    """Lucene's form, with k1 = 1.5 and b = 0.75, less punctuation and English function words.

    Args:
        texts: The tokens of each question and answer. The methods take places among these.
        answers: The sorted places of the answers, which are the corpus.
    """

    def __init__(self, texts: Iterable[list[str]], answers: np.ndarray) -> None:
        import bm25s
        from scipy import sparse

        logging.getLogger("bm25s").setLevel(logging.WARNING)  # Its import sets DEBUG.
        ids: dict[str, int] = {}
        words = [[ids.setdefault(w, len(ids)) for w in text] for text in texts]
        counted = [*map(is_content_word, ids)]
        words = [[word for word in text if counted[word]] for text in words]
        index = bm25s.BM25()
        with np.errstate(invalid="ignore"):  # Answers with no counted word have no mean length.
            index.index(([words[n] for n in answers], ids), False, show_progress=False)
        parts = tuple(index.scores[part] for part in ("data", "indices", "indptr"))
        self.answers = answers
        self.weights = sparse.csc_array(parts, (len(answers), len(ids))).tocsr()
        starts = np.cumsum([0, *map(len, words)])
        flat = np.fromiter((word for text in words for word in text), np.int64)
        self.counts = sparse.csr_array((np.ones(len(flat)), flat, starts), (len(words), len(ids)))
        self.counts.sum_duplicates()

    def scores(self, questions: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Returns the score of each pair."""
        rows = np.searchsorted(self.answers, answers)
        parts = (slice(n, n + _PAIRS_AT_ONCE) for n in range(0, len(rows), _PAIRS_AT_ONCE))
        return np.concatenate(
            [(self.counts[questions[part]] * self.weights[rows[part]]).sum(1) for part in parts]
        )

    def best(self, questions: np.ndarray, count: int) -> list[np.ndarray]:
        """Returns up to `count` answers for each question: the best that share a word with it."""
        by_word, found = self.weights.T.tocsr(), []
        for start in range(0, len(questions), 256):
            scores = self.counts[questions[start : start + 256]] @ by_word
            for row in map(slice, scores.indptr[:-1], scores.indptr[1:]):
                answers = self.answers[scores.indices[row]]
                if len(answers) > count:
                    answers = answers[np.argpartition(-scores.data[row], count)[:count]]
                found.append(answers)
        return found
