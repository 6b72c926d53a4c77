"""Launchers for Bazel, and the scripts that rebuild the packaged models."""
