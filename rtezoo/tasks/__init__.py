"""What differs between tasks: their loss, their metrics and their serving signatures."""
