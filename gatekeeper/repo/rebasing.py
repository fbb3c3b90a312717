"""Rebasing inside the gate, with no working tree. It uses the very merge that makes candidates."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from gatekeeper.core.git import NOBODY
from gatekeeper.core.history import History
from gatekeeper.core.text import to_git
from gatekeeper.policy.evidence import Candidate
from gatekeeper.repo.identity import identity
from gatekeeper.store.gate import Gate


@dataclass(frozen=True)
class Stack:
    """A commit's history above a tip: other tickets' commits at the bottom, and its own on them."""

    head: str
    parents: dict[str, list[str]]  # of each own commit, oldest first
    lower: list[str]  # oldest first
    base: str  # holds all that the own commits stand on

    @property
    def is_linear(self) -> bool:
        return all(len(parents) == 1 for parents in self.parents.values())


def read_stack(gate: Gate, head: str, tip: str, is_foreign: Callable[[str], bool]) -> Stack:
    own: dict[str, list[str]] = {}
    lower = []
    listing = gate.git.text("rev-list", "--reverse", "--topo-order", "--parents", head, f"^{tip}", "--")
    for sha, *parents in map(str.split, listing.splitlines()):
        # Whatever sits on an own commit stays, or dropping it would take that commit's change along.
        if is_foreign(sha) and not any(parent in own for parent in parents):
            lower.append(sha)
        else:
            own[sha] = parents
    below = {parent for parents in own.values() for parent in parents if parent not in own}
    feet = gate.git.text("merge-base", "--independent", *below).split() if below else [head]
    return Stack(head, own, lower, reduce(lambda one, other: _join(gate, one, other), sorted(feet)))


def replay(gate: Gate, base: str, commit: str, onto: str) -> Candidate:
    """The change from `base` to `commit`, applied to `onto`. The three need not be related."""
    history = History(gate.git, gate.db.conn)
    return history.merge(base, gate.git.commit_tree(history.tree_of(commit), [base], "change"), onto)


def rebase_each(gate: Gate, stack: Stack, onto: str, tree: str) -> str | None:
    """Copies the own commits one for one. None unless each applies cleanly and together they give `tree`."""
    if not stack.is_linear or not stack.parents:
        return None
    history, head, user = History(gate.git, gate.db.conn), onto, identity(gate)
    for sha, (parent,) in stack.parents.items():
        step = history.merge(parent, sha, head, attributes_of=onto)
        if not step.clean:
            return None
        head = sha if parent == head else copy_commit(gate, sha, step.tree, head, user)
    return head if history.tree_of(head) == tree else None


def copy_commit(gate: Gate, original: str, tree: str, parent: str, user: dict[str, str]) -> str:
    """With the author and the message byte for byte. A signature would no longer hold, so it goes."""
    header, _, message = gate.git.run("cat-file", "commit", original).partition(b"\n\n")
    fields = header.split(b"\n")
    name, email = user.get("GIT_COMMITTER_NAME", NOBODY[0]), user.get("GIT_COMMITTER_EMAIL", NOBODY[1])
    lines = [
        f"tree {tree}\nparent {parent}".encode(),
        next(field for field in fields if field.startswith(b"author ")),
        to_git(f"committer {name} <{email}> {int(time.time())} +0000"),
        *(field for field in fields if field.startswith(b"encoding ")),
    ]
    data = b"\n".join(lines) + b"\n\n" + message
    return gate.git.text("hash-object", "-t", "commit", "-w", "--stdin", data=data)


def marked_paths(gate: Gate, commit: str, among: list[str]) -> list[str]:
    """Markers that an unfinished resolution left behind, which git no longer counts as conflicts."""
    names = [f":(literal){one}" for one in among[:500]]
    found = gate.git.ask("grep", "-lzE", "^<{7} ", commit, "--", *names) if names else ""
    return [entry.partition(":")[2] for entry in (found or "").split("\0") if entry]


def unmarked_conflicts(gate: Gate, merged: Candidate) -> list[str]:
    """Those that no file's text gives away: one side deleted or renamed the file, or it is not text."""
    return sorted(set(merged.conflicts) - set(marked_paths(gate, merged.tree, merged.conflicts)))


def _join(gate: Gate, one: str, other: str) -> str:
    """If the two conflict, the markers stay in the tree, and their resolution counts as the ticket's own work."""
    fork = gate.git.merge_base(one, other)
    tree = History(gate.git, gate.db.conn).merge(fork, other, one).tree if fork else gate.git.tree_of(one)
    return gate.git.commit_tree(tree, [one, other], "base")
