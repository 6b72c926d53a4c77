"""A Keras model as a `Predictor`, as the files of a run, and as a SavedModel."""
