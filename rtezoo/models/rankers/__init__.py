"""Models that score an answer to a question, one paper or family to a file."""
