"""Timestamps: UTC, ISO 8601, sortable as text."""

from __future__ import annotations

import time


def now() -> str:
    seconds = time.time()
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03d}Z"
