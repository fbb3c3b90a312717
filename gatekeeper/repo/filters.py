"""Paths with a `filter=` attribute, and Git LFS pointers. A gate runs no filter and has no LFS content."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterable

from gatekeeper.core.git import Git
from gatekeeper.core.text import from_git, to_git

LFS = "lfs"
LARGEST_POINTER = 1024
_POINTER = re.compile(
    rb"version https?://(?:git-lfs\.github\.com/spec/v1|hawser\.github\.com/spec/v1|git-media\.io/v/2)\r?\n"
    rb"(?:ext-.*\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*"
)


def filtered_paths(git: Git, commit: str, paths: Iterable[str] | None = None) -> dict[str, str]:
    """Each path's filter under the commit's attributes. `paths` need not exist; the default is all that do."""
    entries = git.run("ls-tree", "-r", "-z", commit).split(b"\0")[:-1]
    attributes = [entry for entry in entries if entry.endswith((b"\t.gitattributes", b"/.gitattributes"))]
    if not attributes:
        return {}
    names = (entry.partition(b"\t")[2] for entry in entries) if paths is None else map(to_git, paths)
    with tempfile.TemporaryDirectory() as folder:  # before 2.40, git reads attributes from no commit
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        git.run("update-index", "-z", "--index-info", data=b"\0".join([*attributes, b""]), env=env)
        asked = b"\0".join([*names, b""])
        answer = git.run("check-attr", "--cached", "--stdin", "-z", "filter", data=asked, env=env)
    fields = from_git(answer).split("\0")[:-1]
    pairs = zip(fields[0::3], fields[2::3], strict=True)
    return {path: name for path, name in pairs if name not in ("unspecified", "unset", "set", "")}


def is_pointer(content: bytes) -> bool:
    return len(content) <= LARGEST_POINTER and _POINTER.fullmatch(content) is not None


def new_pointers(git: Git, old: str, new: str) -> list[str]:
    """The paths that `new` adds or changes, and that hold a pointer."""
    fields = git.run("diff-tree", "-r", "-z", "--no-renames", "--diff-filter=AMT", old, new).split(b"\0")
    entries = zip(map(bytes.split, fields[0:-1:2]), fields[1::2], strict=True)
    files = {path: entry[3] for entry, path in entries if entry[1].startswith(b"100")}
    headers = map(bytes.split, _batch(git, "--batch-check", list(set(files.values()))).splitlines())
    small = [(blob, int(size)) for blob, _, size in headers if int(size) <= LARGEST_POINTER]
    contents, start, pointers = _batch(git, "--batch=", [blob for blob, _ in small]), 0, set()
    for blob, size in small:  # each comes as an empty header line, its content and a newline
        if is_pointer(contents[start + 1 : start + 1 + size]):
            pointers.add(blob)
        start += size + 2
    return [from_git(path) for path, blob in files.items() if blob in pointers]


def _batch(git: Git, option: str, blobs: list[bytes]) -> bytes:
    return git.run("cat-file", option, data=b"".join(blob + b"\n" for blob in blobs)) if blobs else b""
