"""Files to records and back. Nothing here knows of labels or tasks."""
