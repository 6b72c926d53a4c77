"""The one gradient loop, and its parts."""
