"""What is said once a run has been started in the background, or is over."""

from __future__ import annotations

from gatekeeper.agents.choices import foreseen_warning
from gatekeeper.cli import output
from gatekeeper.cli.checkout import fetch_revision
from gatekeeper.cli.run_lines import unconfined_warning
from gatekeeper.cli.ticket_view import show_outcome
from gatekeeper.jobs.control import explain_and_wake
from gatekeeper.policy.names import ticket_name
from gatekeeper.policy.problem import Command
from gatekeeper.review.views import TicketView
from gatekeeper.runs.views import RunSummary, RunView
from gatekeeper.sandbox.probe import probe
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.runs import Run, get_run
from gatekeeper.store.sessions import session_name
from gatekeeper.store.tickets import Ticket


def show_result(gate: Gate, ticket: Ticket, run: Run, as_json: bool) -> None:
    revision = newest_revision(gate, ticket.id)
    local_name = fetch_revision(gate, revision) if revision else None
    if as_json:
        return _print_json(gate, ticket, run)
    if run.outcome == "stopped" and run.error:
        output.next_step(run.error.next_step)
    if run.outcome != "succeeded":
        return
    view = TicketView(gate, ticket)
    if revision:
        here = f"; here as {local_name}" if local_name else ""
        output.say(
            f"\n{ticket.name} is at revision {revision.number}, ", (revision.sha, "yellow"), (here, "dim")
        )
    show_outcome(view)


def show_detached(gate: Gate, ticket: Ticket, run: Run, as_json: bool) -> None:
    _warn_if_unconfined(gate, run.name)
    _warn_of_models(gate, [run])
    explain_and_wake(gate)
    run = get_run(gate, run.id)
    if as_json:
        return _print_json(gate, ticket, run)
    _show_start(run)
    output.next_step(Command("session follow", session_name(run.session)))


def show_queued(gate: Gate, runs: list[Run], as_json: bool) -> None:
    if runs:
        _warn_if_unconfined(gate, "Each run")
    _warn_of_models(gate, runs)
    explain_and_wake(gate)
    runs = [get_run(gate, run.id) for run in runs]
    if as_json:
        return output.print_json({"runs": [RunSummary(run) for run in runs]})
    for run in runs:
        _show_start(run)
    if not runs:
        output.say("No open ticket is left to start.")
    output.next_step(Command("status"))


def _show_start(run: Run) -> None:
    if run.waiting:
        output.done(f"{run.name} on {ticket_name(run.ticket)}: {run.waiting['message']}")
    else:
        output.done(f"{run.name} is starting on {ticket_name(run.ticket)}.")


def _warn_of_models(gate: Gate, runs: list[Run]) -> None:
    """Nobody will be watching when the run itself says it."""
    for run in {(run.agent, run.asked_model): run for run in runs}.values():
        if warning := foreseen_warning(gate, run):
            output.warn(f"[{warning.code}] {warning.message} {warning.next_step}")


def _warn_if_unconfined(gate: Gate, what: str) -> None:
    if not (protection := probe(gate.config.sandbox)).confined:
        output.warn(unconfined_warning(what, protection.reason))


def _print_json(gate: Gate, ticket: Ticket, run: Run) -> None:
    output.print_json({**vars(TicketView(gate, ticket)), "run": RunView(gate, run)})
