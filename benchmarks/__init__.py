"""Speed beside other libraries, and the accuracy tables."""
