"""A run over HTTP, with TensorFlow Serving's REST API, and a page to try it."""
