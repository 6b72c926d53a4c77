"""What every model in the zoo is: a `keras.Model` from two columns of raw text to numbers."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import keras
import numpy as np
import tensorflow as tf

from rtezoo import config, registry, threads
from rtezoo.config import NLI_LABELS
from rtezoo.costs import Costs
from rtezoo.errors import ConfigError, DataError
from rtezoo.text.preprocessors import Preprocessor, RawText
from rtezoo.text.tokenizer import as_tensor


@dataclass(frozen=True)
class Spec:
    """What a model takes from its data.

    Attributes:
        name: The model's name in the registry.
        labels: The name of each logit.
        vocabulary: The strings that have weights of their own.
        pretrained: How many of them, from the first, have a vector from a file.
        temperature: What the trained logits are divided by, so that they are calibrated.
        tokenizer: The text of a `tokenizer.json`, for a model that reads subwords.
    """

    name: str
    labels: tuple[str, ...] = NLI_LABELS
    vocabulary: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    pretrained: int = 0
    temperature: float = 1.0
    tokenizer: str = dataclasses.field(default="", repr=False)


class PairModel(keras.Model):
    """Scores pairs of texts in two halves: its `preprocessor`, then its `network`.

    What only some models can do is in `protocols`.

    Call arguments:
        inputs: `{"premise": texts, "hypothesis": texts}`, as lists or string tensors.

    Returns:
        Logits, `(pairs, len(labels))`. A pair's logits do not depend on the rest of its batch.
    """

    Options: ClassVar[type[config.Options]] = config.Options
    Fitting: ClassVar[type[config.Fitting]] = config.ClassifierTraining
    task: ClassVar[str] = "entailment"
    fields: ClassVar[tuple[str, str]] = ("premise", "hypothesis")

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # All models are saved under one Keras name, and `from_config` asks the registry. So a
        # file names no module, and opens before its model's module is imported.
        keras.saving.register_keras_serializable("rtezoo", "PairModel")(cls)

    def __init__(self, options: Any, spec: Spec) -> None:
        if (backend := keras.config.backend()) != "tensorflow":
            raise ConfigError(
                f"Keras is set to use {backend}, and rtezoo needs TensorFlow. Set the environment "
                "variable KERAS_BACKEND=tensorflow before Keras is imported."
            )
        super().__init__(name=spec.name)
        self.options, self.spec = options, spec
        self.preprocessor: Preprocessor = RawText()
        self.supports_jit = False  # XLA has no string ops.
        self.built = True

    @property
    def labels(self) -> tuple[str, ...]:
        return self.spec.labels

    @property
    def truncates(self) -> bool:
        """Whether it cuts a text that is too long."""
        return getattr(self.options, "truncate", False)

    @property
    def costs(self) -> Costs:
        """The memory that it takes, by which its batches are bounded."""
        return Costs()

    def preprocess(self, first: tf.Tensor, second: tf.Tensor) -> Any:
        """Turns two string tensors, `(pairs,)`, into what `network` reads."""
        return self.preprocessor(first, second)

    def network(self, batch: Any, training: bool = False) -> tf.Tensor:
        """Returns the logits of a preprocessed batch."""
        raise NotImplementedError

    def infer(self, first: tf.Tensor, second: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns the outputs that its task names, given two string tensors."""
        logits = self(dict(zip(self.fields, (first, second), strict=True)))
        return {"probabilities": tf.nn.softmax(logits), "label_id": tf.argmax(logits, axis=1)}

    def count_own_params(self) -> int:
        """Counts the parameters that are not word vectors, as papers do."""
        return self.count_params()

    def call(self, inputs: Mapping[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        first, second = (tf.reshape(inputs[field], [-1]) for field in self.fields)
        message = "Expected equally many texts in {} and {}.".format(*self.fields)
        equal = tf.equal(tf.size(first), tf.size(second))
        with tf.control_dependencies([tf.raw_ops.Assert(condition=equal, data=[message])]):
            outputs = self.network(self.preprocess(first, second), training=bool(training))
        return outputs if self.spec.temperature == 1 else outputs / self.spec.temperature

    def __call__(self, inputs: Mapping[str, Any], *args: Any, **kwargs: Any) -> tf.Tensor:
        return super().__call__(self._as_tensors(inputs), *args, **kwargs)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> np.ndarray:
        return super().predict(
            self._as_tensors(x) if isinstance(x, Mapping) else x, *args, **kwargs
        )

    def compute_output_spec(self, inputs: Any, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((None, len(self.labels)))

    def get_config(self) -> dict[str, Any]:
        return {"options": dataclasses.asdict(self.options), **vars(self.spec)}

    @classmethod
    def from_config(cls, config: Mapping[str, Any], custom_objects: Any = None) -> "PairModel":
        return registry.builder_of(config["name"]).from_own_config(config)

    @classmethod
    def from_own_config(cls, config: Mapping[str, Any]) -> Self:
        labels, vocabulary = tuple(config["labels"]), tuple(config["vocabulary"])
        rest = config["pretrained"], config["temperature"], config.get("tokenizer", "")
        return cls(
            cls.Options(**config["options"]), Spec(config["name"], labels, vocabulary, *rest)
        )

    def _as_tensors(self, inputs: Mapping[str, Any]) -> dict[str, tf.Tensor]:
        """Keras would take a list of strings for a structure of many inputs."""
        if not isinstance(inputs, Mapping) or not all(field in inputs for field in self.fields):
            got = list(inputs) if isinstance(inputs, Mapping) else type(inputs).__name__
            raise DataError(f"Expected a dict with the keys {list(self.fields)}, but got {got}.")
        columns = {field: inputs[field] for field in self.fields}
        return {
            field: texts if isinstance(texts, keras.KerasTensor) else as_tensor(texts)
            for field, texts in columns.items()
        }


class NeuralModel(PairModel):
    """A model that the gradient loop trains. Its preprocessor makes `Pairs`, and has `ids`."""

    preprocessor: Any
    parallel_batches = threads.PARALLEL_BATCHES  # Parts of a step that a CPU runs side by side.

    def member_logits(self, batch: Any, training: bool = False) -> tf.Tensor:
        """Returns the logits of each part that learns by itself, `(parts, pairs, labels)`."""
        return self.network(batch, training)[None]
