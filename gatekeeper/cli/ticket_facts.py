"""What a ticket carries besides its text, for the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gatekeeper.review.views import TicketView
    from gatekeeper.store.tickets import Ticket
    from gatekeeper.upkeep.ticket_files import Draft


def choices_text(ticket: Ticket | TicketView | Draft) -> str:
    values = {key: getattr(ticket, key) for key in ("agent", "model", "effort", "priority")}
    return " · ".join(f"{key} {value}" for key, value in values.items() if value)


def ticket_facts(view: TicketView) -> list[tuple[str, str | None]]:
    """Each label with its text, which may be empty."""
    return [
        ("runs with", choices_text(view)),
        ("from", view.link),
        ("labels", ", ".join(view.labels)),
        ("attached", ", ".join(str(one["name"]) for one in view.attachments)),
    ]
