"""The layouts and downloads of public data sets, one to a file."""
