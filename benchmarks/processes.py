"""Runs the stock commands, and reads what they cost. It needs Linux's /proc."""

import re
import sys
from pathlib import Path

RTEZOO = [sys.executable, "-m", "rtezoo"]


def resident_mb(pid: int, peak: bool = False) -> float:
    """Returns a process's memory now, or its most so far; 0 once it has ended."""
    status = Path(f"/proc/{pid}/status").read_text()
    found = re.search(rf"{'VmHWM' if peak else 'VmRSS'}:\s+(\d+)", status)
    return int(found[1]) * 1024 / 1e6 if found else 0.0
