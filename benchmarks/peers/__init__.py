"""The same models as an expert would write them in other libraries."""
