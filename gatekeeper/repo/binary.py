"""Telling binary data from text."""

from __future__ import annotations

LARGEST_TEXT = 20_000_000  # bytes; no larger file is shown
_CONTROLS = bytes(range(9)) + bytes(range(14, 32))


def is_binary(content: bytes, *, ignoring_nul: bool = False) -> bool:
    """Source code with a stray NUL byte is still text: it would still run."""
    sample = content[:8000]
    if b"\0" not in sample:
        return False
    if ignoring_nul:
        sample = sample.replace(b"\0", b"")
    return not sample or len(sample) - len(sample.translate(None, _CONTROLS)) > len(sample) // 50
