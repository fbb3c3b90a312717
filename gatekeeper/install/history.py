"""Reading a repository's branches and tags, and choosing the branch to protect."""

from __future__ import annotations

from gatekeeper.core.git import Git
from gatekeeper.install.settings import is_true, read_settings
from gatekeeper.policy.names import HEADS, TAGS, some
from gatekeeper.policy.problem import GateError

_USUAL_NAMES = ("main", "master", "trunk")


def read_refs(git: Git, *prefixes: str) -> dict[str, str]:
    """Full names and their objects, by default of every branch and tag. Symbolic refs are left out."""
    listing = git.text(
        "for-each-ref", "--format=%(refname) %(objectname) %(symref)", *(prefixes or (HEADS, TAGS))
    )
    rows = (line.split(" ") for line in listing.split("\n") if line)
    return {ref: sha for ref, sha, target in rows if not target}


def branch_tips(refs: dict[str, str]) -> dict[str, str]:
    return {ref.removeprefix(HEADS): sha for ref, sha in refs.items() if ref.startswith(HEADS)}


def head_branch(git: Git) -> str | None:
    """The branch that HEAD names, born or not. None when HEAD is detached."""
    ref = git.ask("symbolic-ref", "--quiet", "HEAD") or ""
    return ref.removeprefix(HEADS) if ref.startswith(HEADS) else None


def choose_branch(git: Git, label: str, asked: str | None) -> tuple[str, str]:
    """The branch to protect and its tip. In a checkout, HEAD is often just the feature of the day."""
    local = branch_tips(read_refs(git, HEADS))
    origin = "refs/remotes/origin/"
    tips = {ref.removeprefix(origin): sha for ref, sha in read_refs(git, origin).items()} | local
    if asked:
        if tip := tips.get(asked) or (None if local else git.commit_of("HEAD")):
            return asked, tip
        reason = f"{label} has no branch {asked}. It has {some(sorted(tips))}."
        raise GateError("no-branch", reason, "Name one of those with --branch.")
    head = head_branch(git)
    upstream = (git.ask("symbolic-ref", "--quiet", f"{origin}HEAD") or "").removeprefix(origin)
    first = head if is_true(read_settings(git), "core.bare") else upstream
    usual = sorted(_USUAL_NAMES, key=lambda name: (name != head, name not in local))
    only = next(iter(local)) if len(local) == 1 else None
    for name in (first, *usual, head, only):
        if name in tips:
            return name, tips[name]
    found = f"It has {some(sorted(local))}." if local else "HEAD is detached, and there are no branches."
    reason = f"Cannot tell which branch of {label} to protect. {found}"
    raise GateError("no-branch", reason, "Name it with --branch NAME.")


def has_commits(git: Git) -> bool:
    return bool(git.commit_of("HEAD") or read_refs(git, HEADS, "refs/remotes/origin/"))
