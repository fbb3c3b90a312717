"""Approving several tickets at once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.reviews import approve
from gatekeeper.review.tickets import require_undecided
from gatekeeper.store.gate import Gate
from gatekeeper.store.reviews import last_seen, was_shown
from gatekeeper.store.revisions import Revision, get_revision
from gatekeeper.store.tickets import Ticket


class Approval(NamedTuple):
    ticket: Ticket
    revision: Revision | None = None
    refusal: GateError | None = None


def approve_shown(
    gate: Gate, wanted: Iterable[tuple[Ticket, int | None]], *, accept: Sequence[str] = (), message: str = ""
) -> list[Approval]:
    """Each at the given revision, or else the last one looked at. One that is refused does not stop the rest."""
    results = []
    for ticket, number in wanted:
        try:
            require_undecided(gate, ticket)
            meant = get_revision(gate, ticket.id, number or last_seen(gate, ticket.id))
            if not was_shown(gate, meant):
                reason = f"Revision {meant.number} of {ticket.name} has not been shown to you ({gate.actor})."
                raise GateError("not-read", reason, Command("review", ticket.name))
            revision = approve(gate, ticket, revision=meant.number, accept=accept, message=message)
            results.append(Approval(ticket, revision))
        except GateError as error:
            gate.log.failure("approval-refused", error, ticket=ticket.name, actor=gate.actor)
            results.append(Approval(ticket, refusal=error))
    return results
