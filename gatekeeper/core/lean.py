"""JSON output and SHA-256 for hooks. Importing `json` and `hashlib` would cost a fifth of a push."""

from __future__ import annotations

import sys
from _json import encode_basestring_ascii


def to_json(value: object) -> str:
    """One line of ASCII JSON. Values of other types are written as their text."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int) or (isinstance(value, float) and value - value == 0):
        return repr(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{to_json(str(key))}:{to_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(to_json(item) for item in value) + "]"
    return encode_basestring_ascii(str(value))


def sha256(data: bytes) -> str:
    try:
        module = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256")
    except ImportError:  # some builds have only OpenSSL's
        module = __import__("hashlib")
    return str(module.sha256(data).hexdigest())
