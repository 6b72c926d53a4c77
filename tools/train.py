#!/usr/bin/env python3
"""Runs `rtezoo train`."""

import sys

from rtezoo.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
