"""Candidates: a revision's change replayed on its branch's tip."""

from __future__ import annotations

from gatekeeper.core.history import History
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision, get_revision
from gatekeeper.store.tickets import Ticket


def candidate_tree(gate: Gate, ticket: Ticket, revision: Revision, tip: str) -> str:
    """Writes the tree into the gate. A conflict is an error."""
    candidate = History(gate.git, gate.db.conn).merge(revision.base, revision.sha, tip)
    if not candidate.clean:
        reason = f"{ticket.name} conflicts with {ticket.branch} in: {', '.join(candidate.conflicts[:10])}."
        raise GateError("conflict", reason, Command("ticket update", ticket.name))
    return candidate.tree


def candidate_commit(gate: Gate, ticket: Ticket, revision: Revision | None = None) -> str:
    """A throwaway commit on the present tip that holds the candidate's tree, for checks and reviewers."""
    revision, tip = revision or get_revision(gate, ticket.id), gate.tip(ticket.branch)
    return gate.git.commit_tree(candidate_tree(gate, ticket, revision, tip), [tip], f"{ticket.title}\n")
