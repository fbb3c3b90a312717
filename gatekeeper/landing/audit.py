"""The audit: is the ledger whole, and does it account for every commit on each protected branch?"""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gatekeeper.core.claims import AWAIT_SEED
from gatekeeper.core.database import get_meta
from gatekeeper.core.lean import sha256
from gatekeeper.core.text import one_line
from gatekeeper.landing.branch_history import BranchHistory, Move, trace_branch
from gatekeeper.policy.names import HEADS, ZERO, count, is_agent, ticket_name
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.tickets import clean_text
from gatekeeper.store import ledger
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import landings_on, last_landed_commit

MOST_COMMITS = 20


@dataclass(frozen=True)
class Finding:
    id: str  # what `audit --acknowledge` takes
    code: str
    message: str
    branch: str | None = None
    old: str | None = None
    new: str | None = None
    commits: tuple[str, ...] = ()


@dataclass(frozen=True)
class Audit:
    findings: list[Finding]
    branches: list[dict[str, Any]]
    entries: int
    head: str  # the newest entry's hash. Kept somewhere else, it shows a ledger that was rewritten whole

    def as_json(self) -> dict[str, Any]:
        return {"clean": not self.findings, **dataclasses.asdict(self)}


def run_audit(gate: Gate) -> Audit:
    traced = {branch: trace_branch(gate, branch) for branch in gate.config.protected}
    excused = {entry.detail.get("finding") for entry in ledger.entries_of(gate, "acknowledged")}
    found = (*_broken_links(gate), *_unrecorded(gate), *_nothing_guarded(gate, traced))
    findings = [finding for finding in found if finding.id not in excused]
    findings += [_stray(gate, branch, move) for branch in traced for move in traced[branch].unexplained]
    newest = ledger.latest_entries(gate, limit=1)
    branches = [_branch_summary(gate, branch, history) for branch, history in traced.items()]
    return Audit(findings, branches, newest[0].id if newest else 0, newest[0].hash if newest else "")


def acknowledge(gate: Gate, finding_id: str, reason: str) -> Finding:
    """A person takes responsibility for one finding. It stays on the ledger, with their reason."""
    if is_agent(gate.actor):
        raise GateError("agent-cannot-review", "Only a person can acknowledge a finding.", Command("audit"))
    if not reason.strip():
        retry = Command("audit --acknowledge", one_line(finding_id), blank='-m "..."')
        raise GateError("needs-message", "An acknowledgement needs a reason.", retry)
    findings = run_audit(gate).findings
    # A move is named by the commit that it led to, which people abbreviate as they like.
    matches = [
        one
        for one in findings
        if finding_id == one.id or (len(finding_id) >= 7 and (one.new or "").startswith(finding_id))
    ]
    if not matches:
        raise GateError("no-finding", f"The audit has no finding {one_line(finding_id)}.", Command("audit"))
    finding = matches[0]
    move = {"branch": finding.branch, "old": finding.old, "new": finding.new} if finding.branch else {}
    gate.record(
        "acknowledged", None, finding=finding.id, code=finding.code, reason=clean_text(reason), **move
    )
    gate.log.warning("acknowledged", finding=finding.id, actor=gate.actor, **move)
    return finding


def branches_moved_unseen(gate: Gate) -> list[str]:
    """A quick look for `status`: protected branches that are not where the hooks last left them."""
    suspects = [
        branch
        for branch in gate.config.protected
        if gate.git.read_ref(HEADS + branch) != last_landed_commit(gate, branch)
    ]
    return [branch for branch in suspects if trace_branch(gate, branch).unexplained]


def _nothing_guarded(gate: Gate, traced: dict[str, BranchHistory]) -> Iterator[Finding]:
    """A misspelt name in `protected` leaves no commit to account for, which must not read as clean."""
    has_history = any(history.start or history.unexplained for history in traced.values())
    if not has_history and not get_meta(gate.db.conn, AWAIT_SEED):
        names = ", ".join(traced)
        message = f"gate.toml protects {names}, which the gate has never had, so nothing is guarded."
        yield Finding(f"no-branch-{sha256(names.encode())[:8]}", "no-branch", message)


def _broken_links(gate: Gate) -> Iterator[Finding]:
    for entry in ledger.broken_links(gate):
        message = f"The ledger was altered at entry {entry}: that entry was changed, or entries were removed."
        yield Finding(f"entry-{entry}", "ledger-altered", message)


def _unrecorded(gate: Gate) -> Iterator[Finding]:
    """The hooks read the review tables, so those must say exactly what the ledger says."""
    with gate.transaction():
        stored, entries = Counter(ledger.stored_decisions(gate)), ledger.entries_of(gate, "review", "waiver")
    recorded = Counter[tuple[Any, ...]](
        (
            entry.ticket or 0,
            entry.detail.get("action", "waiver"),
            entry.actor,
            entry.detail.get("commit", entry.detail.get("tree")),
        )
        for entry in entries
    )
    for difference, where in (
        (stored - recorded, "is not on the ledger"),
        (recorded - stored, "was removed"),
    ):
        for key in difference:
            message = f"A review of {ticket_name(key[0])} ({key[1]}, by {key[2]}) {where}."
            yield Finding(f"review-{sha256(repr(key).encode())[:8]}", "review-altered", message)


def _stray(gate: Gate, branch: str, move: Move) -> Finding:
    old, new = (
        commit if commit != ZERO and gate.git.commit_of(commit) else None for commit in (move.old, move.new)
    )
    span = [new, *([f"^{old}"] if old else [])] if new else []
    commits = (
        gate.git.text("log", f"-{MOST_COMMITS}", "--format=%H %s", *span, "--").split("\n") if span else []
    )
    if move.new == ZERO:
        what = f"was deleted at {move.old[:12]}"
    elif move.old == ZERO:
        what = f"was started at {move.new[:12]}"
    else:
        what = f"moved from {move.old[:12]} to {move.new[:12]}"
    message = f"{branch} {what} behind the hooks' back" + (
        f", at {move.at}Z by {move.by}." if move.at else "."
    )
    if old and new and not gate.git.is_ancestor(old, new):
        message += f" That dropped {count(_commits_between(gate, new, old), 'commit')}."
    name = f"deleted-{move.old[:12]}" if move.new == ZERO else move.new[:12]
    return Finding(
        name,
        "unexplained-move",
        message,
        branch,
        move.old,
        move.new,
        tuple(map(one_line, filter(None, commits))),
    )


def _branch_summary(gate: Gate, branch: str, history: BranchHistory) -> dict[str, Any]:
    tip = None if history.tip == ZERO else history.tip
    countable = tip and history.start and gate.git.commit_of(history.start)
    return {
        "branch": branch,
        "tip": tip,
        "seed": history.start,
        "commits": _commits_between(gate, history.start or "", history.tip) if countable else 0,
        "landings": history.landings,
        "by_rule": [
            {"ticket": ticket_name(landing.ticket), "commit": landing.new, "rules": landing.rules}
            for landing in landings_on(gate, branch)
            if landing.ticket and landing.rules
        ],
        "acknowledged": history.acknowledged,
        "unexplained": len(history.unexplained),
    }


def _commits_between(gate: Gate, old: str, new: str) -> int:
    return int(gate.git.text("rev-list", "--count", new, f"^{old}", "--"))
