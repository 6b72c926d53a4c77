"""Answer selection: one score for each candidate, which orders a question's candidates."""
