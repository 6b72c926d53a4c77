"""Finding an image's captions, and a caption's image, through two learned projections.

loss = Σ max(0, 0.2 − cos(match) + cos(mismatch)), over 30 wrong captions and 30 wrong images
"""

import numpy as np
import tensorflow as tf

from rtezoo.analysis.transfer.probes import SEED
from rtezoo.analysis.transfer.protocols import Encoded, Scores, Splits
from rtezoo.training.loop.optimizers import Adam

WIDTH, MARGIN, WRONG, BATCH = 1000, 0.2, 30, 128
FOLD = 1000  # Images that are searched together.
RECALLS = (1, 5, 10)
_EPOCHS, _PATIENCE, _RATE = 30, 3, 1e-3


def retrieval(splits: Splits, folds: int) -> Scores:
    """Trains the projections until dev's recalls stop rising, and scores test."""
    random = np.random.default_rng(SEED)
    (captions,), images = splits["train"]
    each = len(captions) // len(images)
    projections = _Projections(captions, images, random)
    best, best_epoch, step = -1.0, 0, 0
    for epoch in range(_EPOCHS):
        order = random.permutation(len(captions))
        for rows in np.split(order, range(BATCH, len(order), BATCH)):
            step, owners = step + 1, rows // each
            projections.learn(captions[rows], images[owners], owners, np.float32(step))
        dev = projections.score(splits["dev"])
        if (recalls := sum(value for name, value in dev.items() if "_at_" in name)) > best:
            best, best_epoch, kept = recalls, epoch, [k.numpy() for k in projections.kernels]
        if epoch - best_epoch >= _PATIENCE:
            break
    for kernel, value in zip(projections.kernels, kept, strict=True):
        kernel.assign(value)
    return {**projections.score(splits["test"]), "solver": "adam"}


def ranking_scores(cosines: np.ndarray) -> dict[str, float]:
    """Scores `(captions, images)`, where each image's captions stand together, in its order.

    An image is found at the rank of its best-placed caption. A tie counts against the query.
    """
    images = cosines.shape[1]
    own = np.repeat(np.eye(images, dtype=bool), len(cosines) // images, axis=0)
    scores: dict[str, float] = {}
    for sought, axis in (("caption", 0), ("image", 1)):
        best = np.where(own, cosines, -np.inf).max(axis, keepdims=True)
        ranks = 1 + ((cosines >= best) & ~own).sum(axis)
        scores |= {f"{sought}_r_at_{k}": float(np.mean(ranks <= k)) for k in RECALLS}
        scores[f"{sought}_median_rank"] = float(np.median(ranks))
    return scores


class _Projections:
    def __init__(
        self, captions: np.ndarray, images: np.ndarray, random: np.random.Generator
    ) -> None:
        self.centres = [side.mean(axis=0) for side in (captions, images)]
        self.kernels = [
            tf.Variable(random.uniform(-1, 1, (len(c), WIDTH)) / len(c) ** 0.5, dtype=tf.float32)
            for c in self.centres
        ]
        self.optimizer = Adam(self.kernels)

    def cosines(self, *sides: np.ndarray) -> tf.Tensor:
        captions, images = (
            tf.math.l2_normalize(tf.matmul(x - centre, kernel), axis=1)
            for x, centre, kernel in zip(sides, self.centres, self.kernels, strict=True)
        )
        return tf.matmul(captions, images, transpose_b=True)

    @tf.function(autograph=False, reduce_retracing=True)
    def learn(
        self, captions: tf.Tensor, images: tf.Tensor, owners: tf.Tensor, step: tf.Tensor
    ) -> None:
        """A batch is in random order, so a row's wrong partners are the rows that follow it."""
        places = tf.range(tf.size(owners))
        follows = (places - places[:, None]) % tf.size(owners) <= WRONG
        wrong = tf.cast(follows & (owners != owners[:, None]), tf.float32)
        with tf.GradientTape() as tape:
            cosines = self.cosines(captions, images)
            needed = MARGIN - tf.linalg.diag_part(cosines)[:, None]
            hinges = tf.nn.relu(needed + cosines) + tf.nn.relu(needed + tf.transpose(cosines))
            loss = tf.reduce_sum(wrong * hinges)
        self.optimizer.apply(tape.gradient(loss, self.kernels), _RATE, step)

    def score(self, split: Encoded) -> dict[str, float]:
        """Averages over folds of about `FOLD` images."""
        (captions,), images = split
        grouped = captions.reshape(len(images), -1, captions.shape[1])
        parts = (np.array_split(x, max(1, len(images) // FOLD)) for x in (grouped, images))
        scores = [
            ranking_scores(self.cosines(np.concatenate(texts), pictures).numpy())
            for texts, pictures in zip(*parts, strict=True)
        ]
        return {name: float(np.mean([fold[name] for fold in scores])) for name in scores[0]}
