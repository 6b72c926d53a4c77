"""Teachers, new pairs, and the tables of soft labels that `rtezoo label` writes."""
