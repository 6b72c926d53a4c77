#!/usr/bin/env python3
"""Runs `rtezoo export`."""

import sys

from rtezoo.cli.main import main

if __name__ == "__main__":
    main(["export", *sys.argv[1:]])
