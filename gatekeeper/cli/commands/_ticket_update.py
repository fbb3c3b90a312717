from __future__ import annotations

from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, load_ticket, ticket_argument
from gatekeeper.core.text import one_line
from gatekeeper.policy.problem import Command, Problem

if TYPE_CHECKING:
    from gatekeeper.landing.update import Conflict, Update
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.tickets import Ticket

MOST_PATHS = 30


@click.command()
@ticket_argument
@click.option("--run", is_flag=True, help="Hand a conflict to the agent, with both tickets' text.")
@json_option
def update(name: str, run: bool, as_json: bool) -> None:
    """Bring a ticket onto its branch's new tip.

    A clean update makes a revision, which keeps its approvals. A conflict is left in the ticket's clone, and
    the command exits with 1.

    \b
    Examples:
      gatekeeper ticket update T-2
      gatekeeper ticket update T-2 --run
    """
    from gatekeeper.cli.new_revision import check_and_show
    from gatekeeper.landing.update import UPDATED, rebase_ticket
    from gatekeeper.review.views import TicketView
    from gatekeeper.store.jobs import UPDATE, in_foreground

    gate, ticket = load_ticket(name)
    with in_foreground(gate, [ticket.id], UPDATE, run=run), output.progress(f"Updating {ticket.name}"):
        result = rebase_ticket(gate, ticket)
    if not as_json:
        _show(gate, ticket, result)
    if result.outcome == UPDATED:
        return check_and_show(gate, ticket, as_json, update=result.as_json())
    if result.conflict and run:
        from gatekeeper.cli.commands.run_agent import run_and_show
        from gatekeeper.runs.prompts import conflict_prompt

        return run_and_show(gate, ticket, conflict_prompt(gate, ticket, result.conflict), as_json=as_json)
    if as_json:
        output.print_json({**vars(TicketView(gate, ticket)), "update": result.as_json()})
    if result.conflict:
        reason = (
            f"{ticket.name} is not updated yet. Resolve the conflict in {gate.layout.clone(ticket.id)}"
            f" and run `gatekeeper submit {ticket.name}`, or let the agent do it."
        )
        output.show_error(Problem("conflict", reason, Command("ticket update", ticket.name, "--run")))
        click.get_current_context().exit(1)


def _show(gate: Gate, ticket: Ticket, result: Update) -> None:
    from gatekeeper.landing.update import CLONE_UPDATED, UPDATED
    from gatekeeper.store.revisions import get_revision

    if result.conflict:
        _show_conflict(ticket, result.conflict)
    elif result.outcome == UPDATED:
        revision = get_revision(gate, ticket.id)
        output.done(
            f"{ticket.name} is now on {result.onto}, as revision {revision.number} ({revision.sha[:12]})."
        )
    elif result.outcome == CLONE_UPDATED:
        output.done(f"{ticket.name}'s clone is on {result.onto}, with work that is not submitted yet.")
    else:
        output.done(f"{ticket.name} is up to date with {result.onto}.")
    for note in result.notes:
        output.say(note)
    if result.outcome == CLONE_UPDATED:
        output.next_step(Command("submit", ticket.name))


def _show_conflict(ticket: Ticket, conflict: Conflict) -> None:
    output.say((ticket.name, "bold yellow"), f" conflicts with {conflict.onto} in:")
    for path in conflict.paths[:MOST_PATHS]:
        output.say((f"  {one_line(path)}", "red"))
    if len(conflict.paths) > MOST_PATHS:
        output.say(f"  and {len(conflict.paths) - MOST_PATHS:,} more")
    for other in conflict.others:
        output.say(("the other side: ", "dim"), f"{other.name}  {other.title}")
