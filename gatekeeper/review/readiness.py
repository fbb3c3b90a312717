"""What stands between a ticket and its branch. Derived by the same loader and verdict as the hooks use."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from gatekeeper.core.evidence import active_run, load_evidence
from gatekeeper.core.footprints import save_footprints
from gatekeeper.core.history import History
from gatekeeper.flags.current import refresh_flags
from gatekeeper.policy.evidence import SQUASH, Evidence
from gatekeeper.policy.names import HEADS
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.policy.requirement import Requirement
from gatekeeper.policy.verdict import judge
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision, newest_revision, save_replays
from gatekeeper.store.tickets import Ticket


@dataclass(frozen=True)
class Readiness:
    blockers: list[Problem]
    approvers: tuple[str, ...] = ()
    revision: Revision | None = None
    evidence: Evidence | None = None
    requirement: Requirement | None = None

    @property
    def approving_rules(self) -> tuple[str, ...]:
        """Those with `approvals = 0` that let it land without people."""
        return self.requirement.approving_rules if self.requirement else ()

    @property
    def codes(self) -> set[str]:
        return {blocker.code for blocker in self.blockers}


class ReadCache:
    """The rules, the tips and git's answers, each read once however many tickets are assessed."""

    def __init__(self, gate: Gate) -> None:
        self.history = History(gate.git, gate.db.conn)
        self.rules = cache(lambda: gate.config.rules())
        self.read_ref = cache(gate.git.read_ref)

    def save(self, gate: Gate) -> None:
        """Keep what was worked out, for the next command or hook."""
        save_replays(gate, self.history)
        save_footprints(self.history)


def assess(gate: Gate, ticket: Ticket, how: str = SQUASH, shared: ReadCache | None = None) -> Readiness:
    """For an open ticket. Share one cache when assessing many, then save it once."""
    read_cache = shared or ReadCache(gate)
    rules, name = read_cache.rules(), ticket.name
    revision = newest_revision(gate, ticket.id)
    tip = read_cache.read_ref(HEADS + ticket.branch)
    if tip is None or ticket.branch not in rules.protected:
        reason = f"{name} is for {ticket.branch}, which is not a protected branch of this gate any more."
        step = Command("doctor") if ticket.branch in rules.protected else Command("config get protected")
        return Readiness([Problem("no-branch", reason, step, ticket.id)], revision=revision)
    if revision is None:
        if (run := active_run(gate.db.conn, ticket.id)) is not None:
            waiting = (
                "run-active",
                f"Run R-{run} is still at work on {name}.",
                Command("session follow", name),
            )
        else:
            waiting = (
                "no-revision",
                f"Nothing has been submitted to {name} yet.",
                Command("run-agent", name),
            )
        return Readiness([Problem(*waiting, ticket.id)])
    evidence = load_evidence(read_cache.history, rules, revision.id, tip=tip, how=how)
    failures = []
    if evidence.flags_outdated:
        try:
            refresh_flags(gate, revision)
        except GateError as error:  # it holds up this ticket, and no list that the ticket is in
            gate.log.failure("flags-not-refreshed", error, ticket=name)
            failures.append(Problem(error.code, error.message, error.next_step, ticket.id))
        evidence = load_evidence(read_cache.history, rules, revision.id, tip=tip, how=how)
    if shared is None:
        read_cache.save(gate)
    need = Requirement(evidence, rules)
    return Readiness(failures + judge(evidence, rules), need.approvers, revision, evidence, need)


def blockers(gate: Gate, ticket: Ticket) -> list[Problem]:
    return assess(gate, ticket).blockers if ticket.state == "open" else []
