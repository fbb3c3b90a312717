"""Reading files out of the gate, within limits, whatever their encoding."""

from __future__ import annotations

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

MOST_BYTES_A_FILE = 20_000_000
MOST_BYTES_IN_ALL = 400_000_000

_BYTE_ORDER_MARKS = (
    ((b"\xff\xfe\x00\x00", b"\x00\x00\xfe\xff"), "utf-32"),
    ((b"\xff\xfe", b"\xfe\xff"), "utf-16"),
)


class Contents:
    """The blobs of one repository, for the length of one search for flags."""

    def __init__(self, git_dir: str) -> None:
        import pygit2

        # Only the object store is opened, so no configuration or attribute has a say.
        self._objects = pygit2.Odb(f"{git_dir}/objects")
        self._left = MOST_BYTES_IN_ALL
        self._texts: dict[str, str | None] = {}

    def size(self, blob: str) -> int:
        return int(self._objects.read_header(blob)[1])

    def data(self, name: str) -> bytes:
        return bytes(self._objects.read(name)[1])

    def text(self, blob: str) -> str | None:
        """None if it is past a limit. Binary files come back as text that holds NUL."""
        if blob not in self._texts:
            size = self.size(blob)
            readable = size <= min(MOST_BYTES_A_FILE, self._left)
            self._left -= size if readable else 0
            self._texts[blob] = decode(self.data(blob)) if readable else None
        return self._texts[blob]


def wide_encoding(data: bytes) -> str | None:
    for marks, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(marks):
            return encoding
    even, odd = data[0:16:2], data[1:16:2]
    if odd and not any(odd) and all(even):
        return "utf-16-le"
    if odd and not any(even) and all(odd):
        return "utf-16-be"
    return None


def decode(data: bytes) -> str:
    """Never fails: a damaged byte must not keep the rest of a file from being read."""
    encoding = wide_encoding(data)
    text = data.decode(encoding, "replace") if encoding else data.decode("utf-8-sig", "surrogateescape")
    return text if "\0" in text else text.replace("\r\n", "\n").replace("\r", "\n")


class LineNumbers:
    """Turns offsets into line numbers, without counting from the top each time."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(len(line) + 1 for line in self._text.split("\n")))

    def at(self, offset: int) -> int:
        return bisect_right(self._ends, offset) + 1
