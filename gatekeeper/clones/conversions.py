"""Files that git calls modified as soon as it has checked them out.

A file that was committed before its `text`, `eol`, `ident` or `working-tree-encoding` attribute is not stored as
git would store it now. That is nobody's work, so it must not get into a revision or stand in a merge's way.
"""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Collection

from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.core.text import to_git
from gatekeeper.sandbox.untrusted import read_plain, remove_tree

_CONVERTING = ("text", "crlf", "eol", "ident", "working-tree-encoding")
_CLOCK_SLACK_SECONDS = 0.02  # files are stamped by a coarser clock


def as_checked_out(git: ShieldedGit, paths: Collection[str], env: dict[str, str] | None = None) -> set[str]:
    """Those that git converts, and that hold exactly what checking them out of the index writes."""
    if not paths:
        return set()
    answers = git.text("check-attr", "-z", "--stdin", *_CONVERTING, data=_listed(paths), env=env).split("\0")
    pairs = zip(answers[0:-1:3], answers[2::3], strict=True)
    converted = {path for path, value in pairs if value not in ("unspecified", "unset", "auto")}
    if not converted:
        return set()
    fresh = git.scratch / "fresh"
    try:
        git.run("checkout-index", f"--prefix={fresh}/", "-z", "--stdin", data=_listed(converted), env=env)
        return {path for path in converted if _is_same(git, path, os.lstat(fresh / path))}
    finally:
        remove_tree(fresh)


def settle_conversions(git: ShieldedGit) -> None:
    """Make git itself take them for unchanged, as it does in a checkout that has had them for a while."""
    modified = git.records("diff-files", "--name-only", "-z", "--diff-filter=M", "--ignore-submodules")
    unmerged = git.records("diff-files", "--name-only", "-z", "--diff-filter=U") if modified else []
    if paths := as_checked_out(git, set(modified) - set(unmerged)):
        git.run("checkout-index", "--force", "--index", "-z", "--stdin", data=_listed(paths))
        # Git reads a file again unless the index was written in a later second.
        time.sleep(1 - time.time() % 1 + _CLOCK_SLACK_SECONDS)
        os.utime(git.git_dir / "index")


def _is_same(git: ShieldedGit, path: str, fresh: os.stat_result) -> bool:
    found = os.lstat(git.work / path)
    if not stat.S_ISREG(found.st_mode) or found.st_size != fresh.st_size:
        return False
    one, other = (read_plain(root, path, fresh.st_size + 1) for root in (git.work, git.scratch / "fresh"))
    return one == other and not (found.st_mode ^ fresh.st_mode) & stat.S_IXUSR


def _listed(paths: Collection[str]) -> bytes:
    return b"".join(to_git(path) + b"\0" for path in paths)
