from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from gatekeeper.cli import output, ticket_view
from gatekeeper.cli.commands._ticket_follow_ups import drop, proposed, take
from gatekeeper.cli.commands._ticket_import import import_
from gatekeeper.cli.commands._ticket_options import attach_option, choice_options, read_attachments
from gatekeeper.cli.commands._ticket_update import update
from gatekeeper.cli.editor import editor_errors
from gatekeeper.cli.options import (
    complete_ticket,
    json_option,
    load_ticket,
    open_gate,
    read_text_file,
    ticket_argument,
)
from gatekeeper.cli.ticket_facts import choices_text
from gatekeeper.core.formats import ago
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.tickets import Ticket

_body = click.option("--body", metavar="TEXT", help="What to do, in detail. The agent is given this.")
_body_file = click.option(
    "--body-file", type=click.File("rb"), help="Read the body from a file, or - for stdin."
)
_after = click.option(
    "--after",
    multiple=True,
    metavar="TICKET",
    shell_complete=complete_ticket,
    help="Wait until that ticket has landed. Repeatable.",
)
_paths = click.option(
    "--paths", multiple=True, metavar="GLOB", help="Flag changes outside these paths. Repeatable."
)


@click.group(commands=[import_, update, proposed, take, drop])
def command() -> None:
    """Open, list, change and close tickets.

    A ticket is one unit of work for one protected branch. T-1, t-1 and 1 all name the same one.

    \b
    Examples:
      gatekeeper ticket new "Add a greeting"
      gatekeeper ticket new "Fix the parser" --body-file bug.md --paths "src/**" --run
      gatekeeper ticket show T-1
    """


@command.command()
@click.argument("title")
@_body
@_body_file
@_after
@_paths
@choice_options
@attach_option
@click.option("--branch", metavar="NAME", help="The protected branch that it is for. Default: the first.")
@click.option(
    "--run", is_flag=True, help="Go on until it is ready for you: agent, checks, review and fix rounds."
)
@click.option("--detach", is_flag=True, help="With --run: do that in the background.")
@json_option
def new(
    title: str,
    body: str | None,
    body_file: BinaryIO | None,
    after: tuple[str, ...],
    paths: tuple[str, ...],
    branch: str | None,
    run: bool,
    detach: bool,
    attach: tuple[str, ...],
    as_json: bool,
    **choices: Any,
) -> None:
    """Open a ticket and make its clone."""
    from gatekeeper.clones.workspace import create_clone
    from gatekeeper.review import tickets

    if detach and not run:
        raise click.UsageError("--detach goes with --run.")
    gate, text = open_gate(), _body_text(body, body_file)
    if run:
        from gatekeeper.runs.start import require_runnable

        require_runnable(gate, None, choices["agent"])  # so that a missing agent leaves no ticket behind
    ticket = tickets.create_ticket(
        gate,
        title,
        body=text or "",
        branch=branch,
        after=after,
        paths=paths,
        choices=choices,
        attachments=read_attachments(attach),
    )
    if not as_json:  # first, so that the ticket is known to exist even if its clone fails
        output.done((ticket.name, "bold yellow"), f"  {ticket.title}")
    _warn_of_unmatched_paths(gate, ticket)
    with output.progress(f"Cloning for {ticket.name}") as progress:
        clone = create_clone(gate, ticket, progress)
    if run:
        from gatekeeper.cli.commands.run_agent import run_and_show

        return run_and_show(gate, ticket, as_json=as_json, detach=detach)
    if as_json:
        return _print_view(gate, ticket)
    output.say(("clone: ", "dim"), str(clone))
    output.next_step(Command("run-agent", ticket.name))


@command.command("list")
@click.option(
    "--state",
    type=click.Choice(["open", "merged", "closed"]),
    default="open",
    help="Only those in this state. Default: open.",
)
@click.option("--all", "every", is_flag=True, help="Tickets in every state.")
@click.option("--search", default="", metavar="TEXT", help="Only those with this in their title or body.")
@json_option
def list_(state: str, every: bool, search: str, as_json: bool) -> None:
    """List tickets."""
    from gatekeeper.review.views import TicketSummary
    from gatekeeper.store.tickets import list_tickets

    found = sorted(list_tickets(open_gate(), None if every else state, search=search), key=lambda one: one.id)
    if as_json:
        output.print_json([TicketSummary(ticket) for ticket in found])
    elif found:
        styles = ticket_view.STATE_STYLES
        output.table(
            [
                [(one.name, "yellow"), (one.state, styles[one.state]), ago(one.updated_at), one.title]
                for one in found
            ],
            ["TICKET", "STATE", "ACTIVE", "TITLE"],
        )
    else:
        output.say("No tickets match." if search or every else f"No {state} tickets.")
        output.next_step(Command("ticket new", blank='"What to do"'))


@command.command()
@ticket_argument
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a ticket: its revisions, reviews, and what it still needs."""
    from gatekeeper.clones.saving import saved_refs
    from gatekeeper.review.leftovers import leftover_warnings
    from gatekeeper.review.views import TicketView

    gate, ticket = load_ticket(name)
    view = TicketView(gate, ticket)
    view.saved, view.warnings = saved_refs(gate, ticket), leftover_warnings(gate, ticket)
    if as_json:
        output.print_json(view)
    else:
        output.page(ticket_view.ticket_page(view))


@command.command()
@ticket_argument
@click.option("--title", metavar="TEXT", help="The new title.")
@_body
@_body_file
@_after
@click.option("--no-after", is_flag=True, help="Wait for no other ticket.")
@_paths
@click.option("--no-paths", is_flag=True, help="Allow changes anywhere.")
@choice_options
@attach_option
@click.option("--unattach", multiple=True, metavar="NAME", help="Remove that attachment. Repeatable.")
@json_option
def edit(
    name: str,
    title: str | None,
    body: str | None,
    body_file: BinaryIO | None,
    after: tuple[str, ...],
    no_after: bool,
    paths: tuple[str, ...],
    no_paths: bool,
    attach: tuple[str, ...],
    unattach: tuple[str, ...],
    as_json: bool,
    **choices: Any,
) -> None:
    """Change a ticket. With no options, its text opens in your editor.

    The agent, model and effort also reach runs that still wait. "" sets one back to its default.
    """
    from gatekeeper.review.tickets import edit_ticket

    gate, ticket = load_ticket(name)
    body = _body_text(body, body_file)
    chosen = any(value is not None for value in choices.values())
    others = body_file or after or no_after or paths or no_paths or chosen or attach or unattach
    if title is None and body is None and not others:
        if not (sys.stdin.isatty() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
            raise click.UsageError("Say what to change, such as --title or --body.")
        with editor_errors():
            text = click.edit(f"{ticket.title}\n\n{ticket.body}\n", extension=".md", require_save=False)
        title, _, body = (text or "").lstrip().partition("\n")
    waits, globs = after if after or no_after else None, paths if paths or no_paths else None
    ticket = edit_ticket(
        gate,
        ticket,
        title=title,
        body=body,
        after=waits,
        paths=globs,
        choices=choices,
        attachments=read_attachments(attach),
        unattached=unattach,
    )
    _report(gate, ticket, "Edited", as_json)
    if chosen and not as_json:
        output.say(("runs with: ", "dim"), choices_text(ticket) or "the gate's defaults")
    if paths:
        _warn_of_unmatched_paths(gate, ticket)


@command.command()
@ticket_argument
@json_option
def close(name: str, as_json: bool) -> None:
    """Close a ticket without landing it. Its agent is stopped and its work is kept."""
    from gatekeeper.jobs.closing import close_ticket
    from gatekeeper.store.runs import list_runs

    gate, ticket = load_ticket(name)
    unfinished = [run.name for run in list_runs(gate, ticket=ticket.id) if not run.outcome]
    _report(gate, close_ticket(gate, ticket, output.TerminalProgress(as_json)), "Closed", as_json)
    if unfinished and not as_json:
        output.done(f"Stopped {', '.join(unfinished)}.")


@command.command()
@ticket_argument
@json_option
def reopen(name: str, as_json: bool) -> None:
    """Open a closed ticket again."""
    from gatekeeper.clones.saving import saved_refs
    from gatekeeper.review.tickets import reopen_ticket

    gate, ticket = load_ticket(name)
    _report(gate, reopen_ticket(gate, ticket), "Reopened", as_json)
    if not os.path.isdir(gate.layout.clone(ticket.id)) and (refs := saved_refs(gate, ticket)):
        fetch = f"git fetch gate {' '.join(refs)}"
        output.warn(f"Its clone was removed, and a new one will lack the work that was saved aside: {fetch}")


def _body_text(body: str | None, body_file: BinaryIO | None) -> str | None:
    if body is not None and body_file:
        raise click.UsageError("--body and --body-file do not go together.")
    if body_file is None:
        return body
    if (text := read_text_file(body_file)).strip():
        return text
    output.warn("The body file is empty, so it was not used.")  # as a failed export leaves it
    return None


def _warn_of_unmatched_paths(gate: Gate, ticket: Ticket) -> None:
    from gatekeeper.review.unmatched import unmatched_paths

    for warning in unmatched_paths(gate, [ticket]):
        output.warn(warning)


def _report(gate: Gate, ticket: Ticket, verb: str, as_json: bool) -> None:
    if as_json:
        _print_view(gate, ticket)
    else:
        output.done(f"{verb} {ticket.name}: {ticket.title}")


def _print_view(gate: Gate, ticket: Ticket) -> None:
    from gatekeeper.review.views import TicketView

    output.print_json(TicketView(gate, ticket))
