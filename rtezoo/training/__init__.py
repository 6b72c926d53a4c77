"""Making runs: the one gradient loop, and the pipelines around it."""
