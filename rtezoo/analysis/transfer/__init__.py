"""The transfer evaluation: how well frozen sentence vectors serve other tasks."""
