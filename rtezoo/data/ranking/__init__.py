"""Questions with their candidates: the examples of a ranker, and their readers."""
