"""Paths with a `filter=` attribute. A gate runs no filter but that of Git LFS."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable

from gatekeeper.core.git import Git
from gatekeeper.core.text import from_git, to_git

LFS = "lfs"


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
