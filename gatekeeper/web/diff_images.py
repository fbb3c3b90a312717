"""An image before and after.

No address serves a repository's bytes as a document. They go into an <img> as a data: URL, where a browser runs
no script and fetches nothing, whatever they turn out to be.
"""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from typing import NamedTuple

from gatekeeper.repo.diffs import SUBMODULE, SYMLINK, FileDiff, read_blob

LARGEST_IMAGE = 5_000_000
_TYPES = {name: name for name in ("png", "gif", "webp", "avif", "bmp", "jpeg")}
_TYPES |= {"jpg": "jpeg", "ico": "x-icon", "svg": "svg+xml"}


class Picture(NamedTuple):
    label: str
    size: int
    source: str  # empty if it is too large


def is_image(diff: FileDiff) -> bool:
    return bool(_type(diff.old_path, diff.old_mode) or _type(diff.path, diff.new_mode))


def pictures(repo: str, diff: FileDiff) -> Iterator[Picture]:
    for label, kind, blob, size in (
        ("Before", _type(diff.old_path, diff.old_mode), diff.old_blob, diff.old_size),
        ("After", _type(diff.path, diff.new_mode), diff.new_blob, diff.new_size),
    ):
        if kind and size > LARGEST_IMAGE:
            yield Picture(label, size, "")
        elif kind:
            yield Picture(
                label, size, f"data:image/{kind};base64,{b64encode(read_blob(repo, blob)).decode()}"
            )


def _type(path: str, mode: int) -> str | None:
    _, dot, suffix = path.lower().rpartition(".")
    return _TYPES.get(suffix) if dot and mode not in (0, SUBMODULE, SYMLINK) else None
