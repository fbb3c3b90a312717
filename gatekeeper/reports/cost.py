"""`cost`: what the agents reported spending, by ticket and by model. Reviewing runs count too."""

from __future__ import annotations

from typing import Any

from gatekeeper.store.costs import cost_by_model, cost_by_ticket, total_cost
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket


def cost_report(gate: Gate, ticket: Ticket | None = None, since: str = "") -> dict[str, Any]:
    """`since` is a UTC timestamp, or its beginning."""
    scope = (gate, since, ticket.id if ticket else None)
    return {
        "since": since or None,
        "total": total_cost(*scope),
        "tickets": cost_by_ticket(*scope),
        "models": cost_by_model(*scope),
    }
