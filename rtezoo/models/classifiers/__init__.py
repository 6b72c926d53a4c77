"""Models that label a pair, one paper or family to a file."""
