"""Files and downloads in, examples and batches out."""
