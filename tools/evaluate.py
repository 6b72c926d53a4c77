#!/usr/bin/env python3
"""Runs `rtezoo evaluate`."""

import sys

from rtezoo.cli.main import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
