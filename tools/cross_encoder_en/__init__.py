"""Rebuilds the packaged transformer."""
