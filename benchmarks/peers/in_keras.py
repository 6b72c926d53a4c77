"""`infersent_hconvnet` in stock Keras layers on padded, masked batches, with Keras's Adam."""

import keras
import tensorflow as tf
from keras import layers

from benchmarks.peers.case import Case, Peer

_LEVELS = 4


def peers(case: Case) -> dict[str, Peer]:
    """Each graph is traced once, for any shape."""
    model, optimizer = HConvNet(case), keras.optimizers.Adam()
    ids = [tf.TensorSpec([None] * rank, tf.int64) for rank in (2, 1, 2, 1)]
    optimizer.build(model.trainable_weights)

    @tf.function(input_signature=ids, autograph=False)
    def predict(*inputs: tf.Tensor) -> tf.Tensor:
        return model(inputs)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int64), *ids], autograph=False)
    def step(targets: tf.Tensor, *inputs: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            logits = model(inputs, training=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(targets, logits))
        optimizer.apply(tape.gradient(loss, model.trainable_weights))

    peer = Peer(lambda batch: predict(*batch).numpy(), lambda batch, gold: step(gold, *batch))
    return {"Keras": peer}


class HConvNet(keras.Model):
    def __init__(self, case: Case) -> None:
        super().__init__()
        self.activation = keras.activations.get(case.options["activation"])
        self.embedding = layers.Embedding(*case.table.shape, weights=[case.table], trainable=False)
        self.own = {
            path: self.add_weight(value.shape, keras.initializers.Constant(value))
            for path, value in case.weights.items()
        }
        self.built = True

    def call(self, inputs: tuple[tf.Tensor, ...]) -> tf.Tensor:
        u, v = self.encode(*inputs[:2]), self.encode(*inputs[2:])
        hidden = self.dense("hidden", tf.concat([u, v, tf.abs(u - v), u * v], 1))
        return self.dense("classifier", self.activation(hidden))

    def dense(self, path: str, x: tf.Tensor) -> tf.Tensor:
        return keras.ops.matmul(x, self.own[f"{path}.kernel"]) + self.own[f"{path}.bias"]

    def encode(self, ids: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        z, summaries = self.embedding(ids), []
        mask = tf.sequence_mask(lengths, dtype=z.dtype)[..., None]
        for level in range(_LEVELS):
            kernel, bias = (self.own[f"encoder.levels.{level}.{n}"] for n in ("kernel", "bias"))
            kernel = tf.transpose(tf.reshape(kernel, [kernel.shape[0], 3, -1]), [1, 0, 2])
            z = tf.nn.relu(keras.ops.conv(z * mask, kernel, padding="same") + bias)
            summaries.append(tf.reduce_max(z * mask, axis=1))
        return tf.concat(summaries, 1)
