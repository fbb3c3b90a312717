"""Seeding a gate with its Git LFS content, and saying what it lacks."""

from __future__ import annotations

import os

from gatekeeper.core.git import Git
from gatekeeper.core.progress import Progress
from gatekeeper.core.text import one_line
from gatekeeper.core.user_git import user_git
from gatekeeper.install.files import read_file
from gatekeeper.policy.names import HEADS, count, some
from gatekeeper.policy.problem import Advice, Command, GateError, Problem, Shell
from gatekeeper.repo.lfs import (
    INSTALL_LFS,
    ContentStore,
    Pointer,
    has_rule,
    lfs_program,
    pointers_at,
    pointers_in_history,
    tracked_at,
)
from gatekeeper.repo.lfs_remote import LfsRemote

_SEARCH_ALL = "lfs.remote.searchall"
_FETCH_ALL = Advice(
    "In a checkout, get it and install from there:", Shell("git lfs fetch --all"), Command("install")
)


def fetch_source_content(clone: str, url: str, progress: Progress) -> None:
    """For a source that was cloned from a URL. What its branch cannot do without, `require_content` asks for."""
    remote = LfsRemote(ContentStore(clone), url, progress=progress)
    git = Git(clone)
    tips = git.text("for-each-ref", "--count=500", "--sort=-HEAD", "--format=%(objectname)", HEADS).split()
    if has_rule(git, *tips) and (failure := remote.download(_in_history(git))):
        progress.warn(f"Not all Git LFS content could be fetched: {failure}")


def require_content(git: Git, git_dir: str, tip: str, branch: str, label: str) -> None:
    """Before anything is made: agents and checks must get the branch's real files."""
    private_rules = os.path.join(git_dir, "info", "attributes")
    if b"filter=lfs" in (read_file(private_rules) or b""):
        reason = (
            f"{private_rules} hands files to Git LFS, and a gate knows only the rules that are committed."
        )
        raise GateError("lfs", reason, "Move those rules to .gitattributes, commit that, and install again.")
    if not (tracked := tracked_at(git, tip)):
        return
    if not lfs_program():
        raise GateError("lfs", f"{branch} in {label} uses Git LFS, and git-lfs is not on PATH.", INSTALL_LFS)
    store = _store_of(git_dir)
    if paths := [path for path, pointer in tracked.items() if not store.is_intact(pointer)]:
        reason = (
            f"{label} has no intact Git LFS content for these files of {branch}: {one_line(some(paths))}."
        )
        raise GateError("lfs", reason, _FETCH_ALL)


def carry_content(gate: Git, sources: list[str], progress: Progress) -> list[Problem]:
    """Copy from these git directories whatever the gate's branches and tags name, and it lacks."""
    store = ContentStore(gate.git_dir)
    if not (others := [other for other in map(_store_of, sources) if other.is_used]):
        return []
    progress.doing("Copying Git LFS content")
    lacking = [
        pointer
        for pointer in _in_history(gate)
        if not store.verify(pointer) and not any(store.copy_from(other, pointer) for other in others)
    ]
    message = (
        f"The content of {count(len(lacking), 'Git LFS file')} in older commits or on other branches "
        "is not in the source, so the gate has only the pointers."
    )
    return [Problem("lfs", message, _FETCH_ALL)] if lacking else []


def let_checkout_find_content(gate: Git, git_dir: str) -> list[Problem]:
    """git-lfs asks only the branch's own remote, so `git pull gate` would fail on what `origin` lacks."""
    if not ContentStore(gate.git_dir).is_used or user_git("--git-dir", git_dir, "config", _SEARCH_ALL):
        return []
    Git(git_dir).run("config", _SEARCH_ALL, "true")
    message = f"Set {_SEARCH_ALL} in your checkout, so that git-lfs also asks the gate for content."
    return [Problem("lfs-remotes", message)]


def pointer_warnings(git: Git, branch: str) -> list[Problem]:
    if not (pointers := pointers_at(git, HEADS + branch)):
        return []
    store, tracked, warnings = ContentStore(git.git_dir), tracked_at(git, HEADS + branch), []
    if tracked and not lfs_program():
        message = (
            f"{branch} uses Git LFS, and git-lfs is not on PATH, so agents and checks get only pointers."
        )
        warnings.append(Problem("lfs", message, INSTALL_LFS))
    if paths := [path for path, pointer in tracked.items() if not store.is_intact(pointer)]:
        message = (
            f"The gate has no intact Git LFS content for these files of {branch}: {one_line(some(paths))}."
        )
        warnings.append(Problem("lfs", message, _FETCH_ALL))
    if paths := [path for path in pointers if path not in tracked]:
        message = (
            f"{branch} holds Git LFS pointers with no filter=lfs rule, so agents and checks get the pointer "
            f"for: {one_line(some(paths))}."
        )
        warnings.append(Problem("lfs", message, "If they stand for files, add the rule in a ticket."))
    return warnings


def _in_history(git: Git) -> set[Pointer]:
    return pointers_in_history(git, [], [], "--branches", "--tags")


def _store_of(git_dir: str) -> ContentStore:
    chosen = user_git("--git-dir", git_dir, "config", "lfs.storage")
    return ContentStore(git_dir, chosen or "lfs")
