"""Times, money, sizes and long text as people read them, the same in the terminal and the browser."""

from __future__ import annotations

from gatekeeper.core.clock import now
from gatekeeper.core.text import one_line


def seconds_between(start: str, end: str) -> float:
    from datetime import datetime

    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def ago(timestamp: str) -> str:
    seconds, units = seconds_between(timestamp, now()), (("d", 86400), ("h", 3600), ("m", 60))
    return next((f"{seconds // size:.0f}{unit} ago" for unit, size in units if seconds >= size), "just now")


def elapsed(seconds: float) -> str:
    """As a stopwatch shows it: 5.0s, 2m 0s."""
    return f"{seconds:.1f}s" if seconds < 60 else f"{seconds // 60:.0f}m {int(seconds % 60)}s"


def duration(seconds: float) -> str:
    """As a sentence has it: 5s, 2m."""
    return elapsed(seconds if seconds < 60 else round(seconds)).replace(".0s", "s").removesuffix(" 0s")


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${max(amount, 0.0001):.4f}"


def size(amount: float) -> str:
    """As gate.toml reads it, but for the space: 300 MB, 1.5 GB."""
    unit, scale = next((each for each in (("GB", 1e9), ("MB", 1e6)) if amount >= each[1]), ("KB", 1e3))
    return f"{amount / scale:.1f}".removesuffix(".0") + f" {unit}"


def shorten(text: str, most: int = 100) -> str:
    line = one_line(text[: most * 10])
    return line if len(line) <= most else line[: most - 1] + "…"
