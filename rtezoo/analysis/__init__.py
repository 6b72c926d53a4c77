"""Looking inside trained runs."""
