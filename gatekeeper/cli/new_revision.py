"""What the terminal does once a command has made a revision."""

from __future__ import annotations

from gatekeeper.cli import output
from gatekeeper.cli.checkout import fetch_revision
from gatekeeper.cli.ticket_view import show_outcome
from gatekeeper.review.views import TicketView
from gatekeeper.runs.preparation import prepare_now
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import get_revision
from gatekeeper.store.tickets import Ticket


def check_and_show(gate: Gate, ticket: Ticket, as_json: bool, **more: object) -> None:
    """`more` is added to the JSON. A failed check is shown, but the command has still done its job."""
    fetch_revision(gate, get_revision(gate, ticket.id))
    with output.progress(f"Checking {ticket.name}", quiet=as_json) as progress:
        prepare_now(gate, ticket, progress)
    view = TicketView(gate, ticket)
    if as_json:
        output.print_json({**vars(view), **more})
    else:
        show_outcome(view)
