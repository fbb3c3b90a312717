"""What is said once a run has been started in the background, or is over."""

from __future__ import annotations

from gatekeeper.cli import output
from gatekeeper.cli.checkout import fetch_revision
from gatekeeper.cli.run_lines import unconfined_warning
from gatekeeper.cli.ticket_view import show_outcome
from gatekeeper.review.views import ticket_view
from gatekeeper.runner.views import run_view
from gatekeeper.sandbox.probe import probe
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.runs import Run
from gatekeeper.store.sessions import session_name
from gatekeeper.store.tickets import Ticket


def show_result(gate: Gate, ticket: Ticket, run: Run, as_json: bool) -> None:
    revision = newest_revision(gate, ticket.id)
    local_name = fetch_revision(gate, revision) if revision else None
    if as_json:
        return _print_json(gate, ticket, run)
    if run.outcome == "stopped" and run.error:
        output.next_step(run.error["next"])
    if run.outcome != "succeeded":
        return
    view = ticket_view(gate, ticket)
    if revision:
        here = f"; here as {local_name}" if local_name else ""
        output.say(
            f"\n{ticket.name} is at revision {revision.number}, ", (revision.sha, "yellow"), (here, "dim")
        )
    show_outcome(view)


def show_detached(gate: Gate, ticket: Ticket, run: Run, as_json: bool) -> None:
    if not (protection := probe(gate.config.sandbox)).confined:
        output.warn(unconfined_warning(run.name, protection.reason))
    if as_json:
        return _print_json(gate, ticket, run)
    if run.waiting:
        output.done(f"{run.name} on {ticket.name}: {run.waiting['message']}")
    else:
        output.done(f"{run.name} is starting on {ticket.name}.")
    output.next_step(f"gatekeeper session follow {session_name(run.session)}")


def _print_json(gate: Gate, ticket: Ticket, run: Run) -> None:
    output.print_json({**ticket_view(gate, ticket), "run": run_view(gate, run)})
