"""Text that comes from users, agents and repositories."""

from __future__ import annotations

from gatekeeper.policy.problem import GateError

# Controls that move the cursor or reorder text, and the surrogates that stand for undecodable bytes.
_BYTES = {0xDC00 + byte: f"\\x{byte:02x}" for byte in range(0x80, 0x100)}
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if code not in (9, 10)}
_BIDI = {code: f"\\u{code:04x}" for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))}
_VISIBLE = {**_BYTES, **_CONTROLS, **_BIDI}


def from_git(data: bytes) -> str:
    """Decode a ref or file name without loss. `to_git` gives the same bytes back."""
    return data.decode("utf-8", "surrogateescape")


def to_git(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def storable(text: str) -> str:
    """Valid Unicode for SQLite, JSON and pages: undecodable bytes are spelled out."""
    if text.isascii():
        return text
    return text.translate(_BYTES).encode("utf-8", "backslashreplace").decode()


def printable(text: str) -> str:
    """Safe for a terminal: control characters are spelled out, newlines and tabs stay."""
    return storable(text.replace("\r\n", "\n").translate(_VISIBLE))


def one_line(text: str) -> str:
    """Safe for a title, a commit trailer or a header."""
    return printable(" ".join(text.split()))


def decode_user_file(data: bytes, name: str) -> str:
    """Read a file as editors save it: UTF-8 or UTF-16, with or without a BOM, with any line ends."""
    from json import detect_encoding  # hooks import this module, and must not pay for json

    encoding = detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        reason = f"{name} is not valid {encoding.removesuffix('-sig').upper()} text: see line {line}."
        raise GateError("bad-encoding", reason, "Save the file as UTF-8 and try again.") from error
    if "\0" in text:
        raise GateError("bad-encoding", f"{name} holds NUL bytes, so it is not text.", "Use a text file.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
