"""The softmax losses, against their definitions."""

import numpy as np
import pytest
import tensorflow as tf

from rtezoo import tasks
from rtezoo.config import RankerTraining
from rtezoo.tasks.objective import Batch
from rtezoo.tasks.ranking.objective import RankingLoss
from tests.support import tiny

ROWS = [("who", "a man", 1), ("who", "two", 1), ("who", "park", 0), ("what", "a dog", 1)]
ROWS += [("what", "a man", 0), ("where", "park", 1), ("where", "a man", 1)]


@pytest.mark.parametrize("loss", ["softmax", "in_batch"])
def test_a_right_answer_competes_with_the_wrong_ones_alone(loss):
    model = tiny("bi_encoder")
    questions, answers, targets = zip(*ROWS, strict=True)
    pairs = model.preprocess(tf.constant(questions), tf.constant(answers))
    batch = Batch(pairs, tf.constant(targets), tf.constant(3), tf.zeros((len(ROWS), 0)))
    examples = tasks.find("ranking").read(ROWS, "train")

    found = RankingLoss(examples, RankerTraining(loss=loss, margin=0.05))(model, batch)

    def odds(question, answer):
        return np.exp(float(model({"question": [question], "answer": [answer]})[0]) / 0.05)

    def expected(question):
        right, wrong = ({a for q, a, t in ROWS if q == question and t == side} for side in (1, 0))
        rivals = sum(
            odds(question, a) for a in (wrong if loss == "softmax" else {*answers} - right)
        )
        return np.mean([np.log1p(rivals / odds(question, answer)) for answer in right])

    np.testing.assert_allclose(found, [*map(expected, ("who", "what", "where"))], atol=1e-4)
