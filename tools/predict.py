#!/usr/bin/env python3
"""Runs `rtezoo predict`."""

import sys

from rtezoo.cli.main import main

if __name__ == "__main__":
    main(["predict", *sys.argv[1:]])
