"""Candidates: a revision's change replayed on its branch's tip."""

from __future__ import annotations

from gatekeeper.core.history import History
from gatekeeper.policy.names import some
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.footings import footings_of
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision, get_revision
from gatekeeper.store.tickets import Ticket, get_ticket


def candidate_tree(gate: Gate, ticket: Ticket, revision: Revision, tip: str) -> str:
    """Writes the tree into the gate. A conflict is an error."""
    candidate = History(gate.git, gate.db.conn).merge(revision.base, revision.sha, tip)
    if not candidate.clean:
        reason = f"{ticket.name} conflicts with {ticket.branch} in: {some(candidate.conflicts, 10)}."
        raise GateError("conflict", reason, Command("ticket update", ticket.name))
    return candidate.tree


def checked_on(gate: Gate, revision: Revision, tip: str) -> str:
    """The tip, or the revision's own base for as long as that holds a parent which has not landed."""
    parents = footings_of(gate, revision.ticket).get(revision.base, {})
    waits = any(get_ticket(gate, parent).state != "merged" for parent in parents)
    return revision.base if waits and not gate.git.is_ancestor(revision.base, tip) else tip


def candidate_commit(gate: Gate, ticket: Ticket, revision: Revision | None = None) -> str:
    """A throwaway commit that holds the candidate's tree, for checks and reviewers."""
    revision = revision or get_revision(gate, ticket.id)
    tip = checked_on(gate, revision, gate.tip(ticket.branch))
    return gate.git.commit_tree(candidate_tree(gate, ticket, revision, tip), [tip], f"{ticket.title}\n")
