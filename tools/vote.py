#!/usr/bin/env python3
"""Runs `rtezoo vote`."""

import sys

from rtezoo.cli.main import main

if __name__ == "__main__":
    main(["vote", *sys.argv[1:]])
