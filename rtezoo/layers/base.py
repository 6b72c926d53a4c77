"""What all layers share: they are told their input width, so their weights exist at once."""

import keras


class Layer(keras.layers.Layer):
    """A layer that makes its weights in its constructor."""

    def __init__(self) -> None:
        super().__init__()
        self.built = True


def dense(
    inputs: int, outputs: int, activation: str | None = None, *, bias: bool = True
) -> keras.layers.Dense:
    """Returns a built `Dense` layer."""
    layer = keras.layers.Dense(outputs, activation, use_bias=bias)
    layer.build((None, inputs))
    return layer
