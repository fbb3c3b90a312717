"""Keeps credentials out of the log and out of stored error messages."""

from __future__ import annotations

import os

MASK = "[redacted]"
_SECRET_WORDS = ("password", "passwd", "secret", "token", "api_key", "apikey", "authorization", "_key")
_SHORTEST_SECRET = 8
_known: set[str] = set()

# `re` is loaded only for text that holds one of these hints.
_HINTS = ("://", "sk-", "gh", "gk_", "xox", "akia", "bearer", "basic", "key", "token", "password", "secret")
_PATTERNS = (
    r"(?P<keep>://)[^/\s@]+(?=@)",
    r"(?P<keep>\b(?:Bearer|Basic) )(?=[\w.~+/=-]*[\d=])[\w.~+/=-]{12,}",
    r"(?P<keep>\b)(?:sk-[\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|xox\w-[\w-]{10,}|AKIA[0-9A-Z]{16})",
    r"(?P<keep>)gk_[0-9a-f]{48}",
    r"(?i)(?P<keep>(?:api[_-]?key|token|password|secret)(?:=|[\"']?\s*[:=]\s*[\"']))[^\s\"'&]{6,}",
)


def remember_secret(value: str) -> None:
    """Mask this value from now on, wherever it appears."""
    if len(value) >= _SHORTEST_SECRET:
        _known.add(value)


def is_secret_name(name: str) -> bool:
    lowered = name.lower()
    return any(word in lowered for word in _SECRET_WORDS)


def secrets() -> set[str]:
    inherited = {value for name, value in os.environ.items() if is_secret_name(name)}
    return _known | {value for value in inherited if len(value) >= _SHORTEST_SECRET}


def redact(text: str, values: set[str] | None = None) -> str:
    for value in secrets() if values is None else values:
        text = text.replace(value, MASK)
    lowered = text.lower()
    if len(text) > 12 and any(hint in lowered for hint in _HINTS):
        import re

        for pattern in _PATTERNS:
            text = re.sub(pattern, rf"\g<keep>{MASK}", text)
    return text
