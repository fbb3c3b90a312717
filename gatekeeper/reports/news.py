"""`status --since`: what happened to each ticket in a span of time, and what it cost."""

from __future__ import annotations

from collections import Counter
from typing import Any

from gatekeeper.core.view import View
from gatekeeper.store.board import runs_since, tickets_opened_since
from gatekeeper.store.gate import Gate
from gatekeeper.store.ledger import Entry, entries_since
from gatekeeper.store.tickets import PLANS, Ticket, get_ticket

_LANDINGS = ("landing", "landed-upstream")


class TicketNews(View):
    def __init__(self, ticket: Ticket) -> None:
        self.id = ticket.name
        self.title = ticket.title
        self.state = ticket.state
        self.opened = self.landed = self.closed = False
        self.runs: Counter[str] = Counter()  # by outcome, or `running`
        self.revisions: list[int] = []
        self.reviews: list[dict[str, str]] = []
        self.refusals = 0
        self.cost_usd = 0.0

    def note(self, entry: Entry) -> None:
        if entry.kind == "revision":
            self.revisions.append(entry.detail.get("number", 0))
        elif entry.kind == "review":
            self.reviews.append({"actor": entry.actor, "kind": entry.detail.get("action", "comment")})
        self.refusals += entry.kind == "refusal"
        self.landed |= entry.kind in _LANDINGS
        self.closed |= entry.kind == "closed" and self.state == "closed"


def news_since(gate: Gate, since: str) -> dict[str, Any]:
    """`since` is a UTC timestamp. A run that was at work at any time since then counts with its whole cost."""
    found: dict[int, TicketNews] = {}

    def of(ticket: int) -> TicketNews:
        return found.get(ticket) or found.setdefault(ticket, TicketNews(get_ticket(gate, ticket)))

    for number in tickets_opened_since(gate, since):
        of(number).opened = True
    runs = runs_since(gate, since)
    for number, outcome, cost in runs:
        of(number).runs[outcome] += 1
        of(number).cost_usd = round(of(number).cost_usd + cost, 6)
    entries = entries_since(gate, since, "revision", "review", "closed", "refusal", *_LANDINGS)
    for entry in entries:
        if entry.ticket:
            of(entry.ticket).note(entry)
    tickets = [found[number] for number in sorted(found) if number != PLANS]
    return {
        "at": since,
        "runs": Counter(outcome for _, outcome, _ in runs),
        "revisions": sum(len(each.revisions) for each in tickets),
        "landed": [each.id for each in tickets if each.landed],
        "refusals": sum(entry.kind == "refusal" for entry in entries),
        "cost_usd": round(sum(cost for _, _, cost in runs), 6),
        "unpriced_runs": sum(not cost for _, _, cost in runs),
        "tickets": tickets,
    }
