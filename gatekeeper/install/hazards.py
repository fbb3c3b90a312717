"""Refs, files and settings in a gate that let a branch move, or seem to be, other than the hooks decided."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout, fix_command, git_command
from gatekeeper.core.text import from_git
from gatekeeper.install.files import read_file, set_aside
from gatekeeper.install.history import head_branch, read_refs
from gatekeeper.install.settings import read_settings, value_of
from gatekeeper.install.target import linked_worktrees
from gatekeeper.policy.names import HEADS, TAGS
from gatekeeper.policy.problem import Problem

SET_ASIDE = "refs/gatekeeper/set-aside/"
_REMOTES = "refs/remotes/"


class Hazard(NamedTuple):
    problem: Problem
    remove: Callable[[], str] | None = None  # returns a sentence on what it did; None if a person must decide


def find_hazards(layout: Layout, protected: tuple[str, ...]) -> Iterator[Hazard]:
    """Lazily, so that each search sees what removing the earlier hazards has left."""
    gate = _Search(layout, protected)
    for search in (
        gate.stray_files,
        gate.symbolic_refs,
        gate.misleading_refs,
        gate.settings,
        gate.head,
        gate.sharing,
    ):
        yield from search()


class _Search:
    def __init__(self, layout: Layout, protected: tuple[str, ...]) -> None:
        self.layout, self.protected = layout, protected
        self.git = Git(layout.repo)

    def fixable(self, code: str, message: str, remove: Callable[[], str]) -> Hazard:
        return Hazard(Problem(code, message, fix_command(self.layout)), remove)

    def stray_files(self) -> Iterator[Hazard]:
        grafts = os.path.join(self.layout.repo, "info", "grafts")
        if read_file(grafts):
            message = f"{grafts} changes the history that git sees, so a rewrite can pass for a fast-forward."
            yield self.fixable("grafts", message, partial(self.move_file, grafts))

    def symbolic_refs(self) -> Iterator[Hazard]:
        # By walking the files, since git does not list one whose target is missing.
        for folder, _, names in os.walk(os.path.join(self.layout.repo, "refs")):
            for path in (os.path.join(folder, name) for name in names):
                ref = os.path.relpath(path, self.layout.repo).replace(os.sep, "/")
                if not self.git.is_symbolic(ref):
                    continue
                target = os.readlink(path) if os.path.islink(path) else from_git(read_file(path) or b"")
                target = target.removeprefix("ref:").strip()
                if not (ref.startswith(_REMOTES) and target.startswith(_REMOTES)):
                    message = f"{ref} is a symbolic ref to {target}: a push to one name moves the other."
                    yield self.fixable("symbolic-ref", message, partial(self.detach, ref, path))

    def misleading_refs(self) -> Iterator[Hazard]:
        # The names that git would try for `main`, or for `origin/main` in a clone, besides the branch itself.
        spellings = [
            f"{prefix}{name}" for name in self.protected for prefix in ("", "heads/", HEADS, "origin/")
        ]
        shadows = {f"{space}{name}".casefold() for name in spellings for space in (HEADS, TAGS)}
        shadows |= {f"refs/{name}".casefold() for name in self.protected} | {f"{HEADS}head", f"{TAGS}head"}
        for ref, sha in read_refs(self.git, "refs/").items():
            if ref.startswith("refs/replace/"):
                message = f"{ref} makes git show one object in place of another."
                yield self.fixable("replace-ref", message, partial(self.move_ref, ref, sha))
            elif ref.casefold() in shadows and ref.removeprefix(HEADS) not in self.protected:
                message = f"{ref} can be taken for a protected branch by someone who pulls."
                yield self.fixable("look-alike-ref", message, partial(self.move_ref, ref, sha))

    def settings(self) -> Iterator[Hazard]:
        settings = read_settings(self.git)
        if tree := value_of(settings, "core.worktree"):
            message = f"core.worktree still names {tree}, and a gate has no work tree."
            yield self.fixable("not-bare", message, partial(self.unset, "core.worktree", tree))
        for key in (key for key in settings if key.startswith("remote.") and key.endswith(".fetch")):
            for spec in settings[key]:
                if spec.partition(":")[2].startswith(("refs/*", HEADS)):
                    message = f"{key} is {spec}, so `git fetch` in the gate would overwrite its branches."
                    yield self.fixable("mirror-fetch", message, partial(self.unset, key, spec))

    def head(self) -> Iterator[Hazard]:
        branch = head_branch(self.git)
        if self.protected and branch not in self.protected and not self.git.commit_of(f"{HEADS}{branch}"):
            message = "The gate's HEAD names no branch that exists, so a new clone checks out nothing."
            yield self.fixable("bad-head", message, self.point_head)

    def sharing(self) -> Iterator[Hazard]:
        repo = self.layout.repo
        for path in linked_worktrees(repo):
            message = f"{path} is a worktree of the gate: a commit there moves a branch with no push."
            yield Hazard(Problem("linked-worktree", message, git_command(repo, "worktree", "remove", path)))
        if os.path.exists(os.path.join(repo, "shallow")):
            message = "The gate is shallow, so it cannot tell which commits are ancestors of which."
            yield Hazard(Problem("shallow", message, git_command(repo, "fetch", "--unshallow", "SOURCE")))
        if read_file(alternates := os.path.join(repo, "objects", "info", "alternates")):
            message = "The gate borrows objects from another repository, whose gc could take its history."
            yield self.fixable("borrowed-objects", message, partial(self.copy_objects, alternates))

    def move_file(self, path: str) -> str:
        return f"It is now at {set_aside(self.layout, path)}."

    def move_ref(self, ref: str, sha: str) -> str:
        place = f"{SET_ASIDE}{sha[:12]}/{ref.removeprefix('refs/')}"
        self.git.run("update-ref", place, sha)
        self.git.run("update-ref", "-d", ref, sha)
        return f"It is now {place}."

    def detach(self, ref: str, path: str) -> str:
        if ref.removeprefix(HEADS) in self.protected and (commit := self.git.commit_of(ref)):
            self.git.run("update-ref", "--no-deref", ref, commit)
            return "It is now an ordinary branch, at the same commit."
        return self.move_file(path)

    def unset(self, key: str, value: str) -> str:
        self.git.run("config", "--unset-all", "--fixed-value", key, value)
        return "That setting was removed."

    def point_head(self) -> str:
        self.git.run("symbolic-ref", "HEAD", HEADS + self.protected[0])
        return f"It now names {self.protected[0]}."

    def copy_objects(self, alternates: str) -> str:
        self.git.run("repack", "-a", "-d", "-q")
        set_aside(self.layout, alternates)
        return "It now has its own copy."
