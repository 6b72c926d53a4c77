"""Builds a compact transformer for general text."""
