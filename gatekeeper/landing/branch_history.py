"""Accounts for where a protected branch has been, against what the hooks recorded."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

from gatekeeper.core.history import History
from gatekeeper.core.text import from_git, one_line
from gatekeeper.policy.names import HEADS, ZERO
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import allowed_moves
from gatekeeper.store.ledger import Entry, entries_of


@dataclass(frozen=True)
class Move:
    old: str
    new: str
    at: str = ""  # when and by whom, if git's reflog saw it
    by: str = ""


@dataclass(frozen=True)
class BranchHistory:
    tip: str
    start: str | None
    landings: int
    unexplained: list[Move]  # not acknowledged
    acknowledged: int


def trace_branch(gate: Gate, branch: str) -> BranchHistory:
    tip, reflog, landed = _still_picture(gate, branch)
    recorded = [Move(entry.detail["old"], entry.detail["new"]) for entry in landed]
    owned_up = [
        Move(entry.detail["old"], entry.detail["new"])
        for entry in entries_of(gate, "acknowledged")
        if entry.detail.get("branch") == branch
    ]
    first = recorded[0].old if recorded else tip
    # A branch that was free before it was protected has no seed of its own.
    position = first if first != ZERO and is_landed(gate, first) else ZERO
    start = position if position != ZERO else recorded[0].new if recorded else None
    installs = entries_of(gate, "install")
    strays = list(_stray_moves(gate, branch, _since(reflog, start, installs[0].at if installs else "")))
    for move in owned_up:
        if twin := next((stray for stray in strays if (stray.old, stray.new) == (move.old, move.new)), None):
            strays.remove(twin)
    removals = [  # by `branch delete`, at a time when the branch was not protected
        Move(entry.detail["commit"], ZERO)
        for entry in entries_of(gate, "branch-deleted")
        if entry.detail.get("branch") == branch and landed and entry.id > landed[0].id
    ]
    detours, gaps = [*owned_up, *strays, *removals], []
    for move in (*recorded, Move(tip, tip)):
        position = _follow(detours, position, move.old)
        if position != move.old:  # the reflog missed it: written by hand or by a library, or expired
            gaps.append(Move(position, move.old))
        position = move.new
    tickets = sum(entry.ticket is not None for entry in landed)
    return BranchHistory(tip, start, tickets, [*strays, *gaps], len(owned_up))


def is_landed(gate: Gate, commit: str) -> bool:
    """Whether a commit was seeded, or lies on a first-parent line that the hooks let through."""
    seeded = [
        tip for entry in entries_of(gate, "install")[:1] for tip in entry.detail.get("refs", {}).values()
    ]
    tips = {
        entry.detail.get("branch"): entry.detail.get("new")
        for entry in entries_of(gate, "landing", "acknowledged")
    }
    history = History(gate.git, gate.db.conn)
    known = [tip for tip in tips.values() if tip and gate.git.commit_of(tip)]
    return commit in seeded or any(history.on_first_parent_line(commit, tip) for tip in known)


def _still_picture(gate: Gate, branch: str) -> tuple[str, list[Move], list[Entry]]:
    """The tip, reflog and recorded landings of one moment, though pushes may be under way."""
    with gate.transaction():  # no new claims; those in flight can each move the branch once more
        while True:
            tip = gate.git.read_ref(HEADS + branch)
            gate.settle()
            if tip == gate.git.read_ref(HEADS + branch):
                break
        reflog = list(_reflog(gate, branch))
        last = gate.db.execute("SELECT max(id) FROM ledger").fetchone()[0] or 0
    landed = [entry for entry in entries_of(gate, "landing") if entry.id <= last]
    return tip or ZERO, reflog, [entry for entry in landed if entry.detail.get("branch") == branch]


def _reflog(gate: Gate, branch: str) -> Iterator[Move]:
    path = Path(gate.layout.repo, "logs", HEADS + branch)
    for line in from_git(path.read_bytes()).split("\n") if path.is_file() else ():
        words = line.partition("\t")[0].split(" ")
        if len(words) >= 5 and words[-2].isdecimal() and words[0] != words[1]:
            when = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(int(words[-2])))
            yield Move(words[0], words[1], when, one_line(" ".join(words[2:-2])))


def _since(reflog: list[Move], start: str | None, installed_at: str) -> list[Move]:
    """Leaves out what happened to the branch before the gate protected it."""
    # Later lines count whatever their date, which git takes from GIT_COMMITTER_DATE.
    recent = list(dropwhile(lambda move: move.at < installed_at[:19], reflog)) if start else []
    for index, move in enumerate(recent):
        if start in (move.old, move.new):
            return recent[index + (move.new == start) :]
    return recent


def _stray_moves(gate: Gate, branch: str, reflog: list[Move]) -> Iterator[Move]:
    onward: dict[str, set[str]] = defaultdict(set)
    for old, new in allowed_moves(gate, branch):
        onward[old].add(new)
    for move in reflog:
        reached, frontier = set[str](), {move.old}
        while frontier and move.new not in reached:  # one push can hold several landings
            frontier = {new for old in frontier for new in onward[old]} - reached
            reached |= frontier
        if move.new not in reached:
            yield move


def _follow(detours: list[Move], position: str, goal: str) -> str:
    """Go from `position` toward `goal` along moves that are already reported, using each once."""
    while position != goal:
        onward = [move for move in detours if move.old == position]
        if not onward:
            break
        step = next((move for move in onward if move.new == goal), onward[0])
        detours.remove(step)
        position = step.new
    return position
