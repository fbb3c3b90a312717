"""Work in a ticket's clone that no revision holds. Nobody should review or land without hearing of it."""

from __future__ import annotations

from gatekeeper.core.errors import GateError
from gatekeeper.core.evidence import active_run
from gatekeeper.policy.names import FOR, shell_word
from gatekeeper.review.workspace import has_unsubmitted_work
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket, get_ticket


def leftover_warning(gate: Gate, ticket: Ticket) -> str | None:
    ticket = get_ticket(gate, ticket.id)
    if ticket.state == "closed" or active_run(gate.db.conn, ticket.id) is not None:
        return None
    try:
        if not has_unsubmitted_work(gate, ticket):
            return None
    except GateError as error:  # a broken clone must not keep a sound revision from review
        gate.log.failure("clone.unreadable", error, ticket=ticket.name)
        return f"Cannot tell whether {ticket.name}'s clone holds more work. {error.message}"
    if ticket.state == "open":
        return f"{ticket.name}'s clone holds work that no revision has. To add it: gatekeeper submit {ticket.name}"
    return f"{ticket.name}'s clone holds work that did not land. {carry_on(gate, ticket)}"


def carry_on(gate: Gate, ticket: Ticket) -> str:
    """How work in a landed ticket's clone gets a ticket of its own."""
    clone, target = shell_word(gate.layout.clone(ticket.id)), shell_word(f"HEAD:{FOR}{ticket.branch}")
    return f"For a new ticket, commit it there and run: git -C {clone} push gate {target}"
