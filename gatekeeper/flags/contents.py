"""Reading files out of the gate, within limits."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from gatekeeper.core.text import from_git
from gatekeeper.repo.binary import is_binary
from gatekeeper.repo.lfs import POINTER_SIZES, ContentStore, Pointer, read_pointer

MOST_BYTES_A_FILE = 20_000_000
MOST_BYTES_IN_ALL = 400_000_000
_BYTE_ORDER_MARK = re.compile(rb"\A(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)")


class Contents:
    """The blobs of one repository, for the length of one search for flags. An LFS pointer reads as its content."""

    def __init__(self, git_dir: str) -> None:
        import pygit2

        # Only the object store is opened, so no configuration or attribute has a say.
        self._objects = pygit2.Odb(f"{git_dir}/objects")
        self._store = ContentStore(git_dir)
        self._pointers: dict[str, Pointer | None] = {}
        self._left = MOST_BYTES_IN_ALL
        self._texts: dict[str, str | None] = {}
        self._binary: dict[str, bool] = {}

    def pointer(self, blob: str) -> Pointer | None:
        if blob not in self._pointers:
            is_small = self._objects.read_header(blob)[1] in POINTER_SIZES
            self._pointers[blob] = read_pointer(bytes(self._objects.read(blob)[1])) if is_small else None
        return self._pointers[blob]

    def size(self, blob: str) -> int:
        pointer = self.pointer(blob)
        return (
            pointer.size if pointer and self._store.has(pointer) else int(self._objects.read_header(blob)[1])
        )

    def data(self, name: str) -> bytes:
        stored = bytes(self._objects.read(name)[1])
        return (
            self._store.path(pointer.oid).read_bytes() if (pointer := self._store.resolve(stored)) else stored
        )

    def text(self, blob: str) -> str | None:
        """None if it is past a limit."""
        if blob not in self._texts:
            size = self.size(blob)
            readable = size <= min(MOST_BYTES_A_FILE, self._left)
            self._left -= size if readable else 0
            self._texts[blob] = decode(self.data(blob)) if readable else None
        return self._texts[blob]

    def is_binary(self, blob: str) -> bool:
        if blob not in self._binary:
            data = self.data(blob)
            self._binary[blob] = is_binary(data, ignoring_nul=True)
        return self._binary[blob]


def decode(data: bytes) -> str:
    """One reading for every file, so that none can choose how it is read.

    Without NULs and a byte order mark, ASCII reads the same in UTF-8, UTF-16, UTF-32 and any mix of them.
    """
    text = from_git(_BYTE_ORDER_MARK.sub(b"", data.replace(b"\0", b"")))
    return text.replace("\r\n", "\n").replace("\r", "\n")


class LineNumbers:
    """Turns offsets into line numbers, without counting from the top each time."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(len(line) + 1 for line in self._text.split("\n")))

    def at(self, offset: int) -> int:
        return bisect_right(self._ends, offset) + 1
