"""The parts of `benchmarks.speed` and `benchmarks.checkouts`."""
