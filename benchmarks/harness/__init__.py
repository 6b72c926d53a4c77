"""What all the benchmarks share: processes, timing, texts, kept results and tables."""
