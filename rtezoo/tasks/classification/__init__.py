"""One label for each pair, as in textual entailment."""
