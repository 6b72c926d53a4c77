"""A trained model at work: `Run`, its folder and its batches. It imports no TensorFlow."""
