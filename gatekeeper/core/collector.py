"""Python's garbage collector, tuned for processes whose objects are mostly modules that live to the end."""

from __future__ import annotations

import atexit
import gc


def collect_seldom() -> None:
    """At its defaults it takes a sixth of a short command's time, and frees almost nothing."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
