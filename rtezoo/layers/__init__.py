"""Keras layers over sentences without padding. They know nothing of files, tasks or flags."""
