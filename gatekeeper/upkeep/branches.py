"""Removing a free branch, which git's deny settings do not let a push do."""

from __future__ import annotations

from gatekeeper.core.clock import now
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import HEADS, shell_word
from gatekeeper.policy.problem import Command, GateError, Shell
from gatekeeper.store.gate import Gate


def delete_branch(gate: Gate, branch: str) -> tuple[str, str]:
    """Returns the commit that it was at, and the ref that keeps that commit."""
    branch = branch.removeprefix(HEADS)
    if branch in gate.config.protected:
        raise GateError("delete", f"{branch} is protected.", Command("config get protected"))
    listing = gate.git.text("for-each-ref", "--format=%(refname) %(objectname)", HEADS)
    commit = dict(line.split(" ") for line in listing.split("\n") if line).get(HEADS + branch)
    if commit is None:
        listed = Shell(f"git ls-remote --heads {shell_word(gate.layout.repo)}")
        raise GateError("no-branch", f"The gate has no branch {one_line(branch)}.", listed)
    kept = f"refs/gatekeeper/deleted/{now()[:19].replace(':', '')}-{commit[:12]}"
    with gate.transaction():
        gate.git.run("update-ref", kept, commit)
        # --no-deref: if the name is an alias of a protected branch, only the alias goes.
        gate.git.run("update-ref", "--no-deref", "-d", HEADS + branch, commit)
        gate.record("branch-deleted", None, branch=one_line(branch), commit=commit, kept=kept)
    gate.log.info("branch-deleted", branch=branch, commit=commit, actor=gate.actor)
    return commit, kept
