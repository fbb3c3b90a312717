"""How a protected branch stands to its namesake upstream."""

from __future__ import annotations

from dataclasses import dataclass

from gatekeeper.landing.branch_history import trace_branch
from gatekeeper.policy.names import HEADS, count
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.upstream.remote import Upstream


@dataclass(frozen=True)
class Standing:
    branch: str
    ours: str | None
    theirs: str | None
    fork: str | None  # the newest commit that both have
    rewritten: bool  # upstream has dropped commits that the gate has


def compare(upstream: Upstream, branch: str, *, rejoin: bool = False) -> Standing:
    """Fetches. Refuses an upstream that has dropped commits which the gate has, unless `rejoin` is set."""
    git = upstream.gate.git
    theirs, ours = upstream.fetch_branch(branch), git.read_ref(HEADS + branch)
    seen = upstream.last_seen(branch)
    shared = git.merge_base(ours, seen) if ours and seen and seen != theirs else None
    rewritten = shared is not None and not (theirs and git.is_ancestor(shared, theirs))
    if shared and rewritten:
        if not rejoin:
            raise _rewritten(upstream, branch, shared, theirs)
        upstream.gate.record(
            "upstream-rewritten", None, url=upstream.name, branch=branch, was=seen, now=theirs
        )
    return Standing(
        branch, ours, theirs, git.merge_base(ours, theirs) if ours and theirs else None, rewritten
    )


def commits_ahead(gate: Gate, commit: str, other: str | None) -> str:
    """As words: "2 commits"."""
    others = [f"^{other}"] if other else []
    return count(int(gate.git.text("rev-list", "--count", commit, *others, "--")), "commit")


def require_accounted_for(gate: Gate, branch: str) -> None:
    """Its whole history counts: a landing on top of a stray commit must not carry that upstream."""
    if trace_branch(gate, branch).unexplained:
        reason = f"{branch} was moved behind the hooks' back, so it may hold work that nobody reviewed."
        raise GateError("unexplained-move", reason, Command("audit"))


def unrelated(upstream: Upstream, branch: str) -> GateError:
    reason = (
        f"{branch} in {upstream.name} shares no history with the gate's {branch}. Is that the right address?"
    )
    return GateError("unrelated-history", reason, Command("config get upstream.url"))


def _rewritten(upstream: Upstream, branch: str, shared: str, theirs: str | None) -> GateError:
    lost = commits_ahead(upstream.gate, shared, theirs)
    reason = (
        f"Upstream's {branch} was {'force-pushed' if theirs else 'deleted'}, and has lost {lost} that the gate "
        f"has, up to {shared[:12]}. The gate never rewinds, so its history keeps what was lost. "
    ) + (
        "Rejoining gives the gate upstream's files as they are now."
        if upstream.follows
        else "If you rejoin, the next publish sends it upstream again, so first ask why it was removed."
    )
    return GateError("upstream-rewritten", reason, Command("upstream pull --rejoin"))
