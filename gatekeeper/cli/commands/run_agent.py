from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import complete_ticket, json_option, open_gate, open_ticket, read_text_file

if TYPE_CHECKING:
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.runs import Run
    from gatekeeper.store.tickets import Ticket

FAILED, INTERRUPTED = 1, 130


@click.command()
@click.argument("name", metavar="TICKET", required=False, shell_complete=complete_ticket)
@click.argument("prompt", required=False)
@click.option("--new", "title", metavar="TITLE", help="Open a ticket with this title, in place of TICKET.")
@click.option("--agent", metavar="NAME", help="Default: the session's, else runner.agent.")
@click.option("--model", metavar="MODEL", help="For this run only. `gatekeeper agents` lists them.")
@click.option("--effort", metavar="EFFORT", help="Reasoning effort, for this run only.")
@click.option("--new-session", is_flag=True, help="Start a new conversation.")
@click.option(
    "--from-revision",
    type=click.IntRange(0, 10**9),
    metavar="N",
    help="Put the clone back on revision N (0: on the branch), and start a new conversation.",
)
@click.option("--detach", is_flag=True, help="Return at once, and leave the run going.")
@click.option("--notes", is_flag=True, help="Show the agent's thinking too.")
@json_option
def command(name: str | None, prompt: str | None, title: str | None, **options: Any) -> None:
    """Let an agent work on a ticket, and watch. A run that succeeds with changes makes a revision.

    PROMPT defaults to the ticket's text, and `-` reads it from standard input. A second prompt continues
    the conversation. Ctrl-C stops the run and keeps its work.

    \b
    Examples:
      gatekeeper run-agent T-1
      gatekeeper run-agent T-1 "Also handle an empty name" --effort high
      gatekeeper run-agent --new "Add a greeting" --detach
      gatekeeper run-agent T-1 --from-revision 0 --model openai/gpt-5
    """
    if title is not None:
        if prompt is not None:
            raise click.UsageError("--new opens the ticket, so give only a PROMPT with it.")
        prompt = name
    elif name is None:
        raise click.UsageError("Name a TICKET, or open one with --new TITLE.")
    if prompt == "-":
        prompt = read_text_file(sys.stdin.buffer)
    if title is None:
        gate, ticket = open_ticket(str(name))
    else:
        gate = open_gate()
        ticket = _new_ticket(gate, title, prompt, options)
    run_and_show(gate, ticket, prompt, **options)


def run_and_show(
    gate: Gate,
    ticket: Ticket,
    prompt: str | None = None,
    *,
    as_json: bool = False,
    detach: bool = False,
    notes: bool = False,
    **options: Any,
) -> None:
    """`options` are those of `start_run`. Ends the command with a failure unless the run succeeds."""
    from gatekeeper.workflow.runs import start_run

    if detach:
        return _show_detached(gate, ticket, start_run(gate, ticket, prompt, **options), as_json)
    follow_and_show(
        gate,
        ticket,
        lambda: start_run(gate, ticket, prompt, attached=True, **options),
        as_json=as_json,
        notes=notes,
    )


def follow_and_show(
    gate: Gate, ticket: Ticket, start: Callable[[], Run], *, as_json: bool = False, notes: bool = False
) -> None:
    """Show the run that `start` gives until the ticket rests. From before that call, Ctrl-C stops the run."""
    from gatekeeper.cli.run_watch import first_interrupt, watch

    with first_interrupt() as pressed:
        run = watch(gate, start().root, notes=notes, err=as_json, stop=pressed)
    show_result(gate, ticket, run, as_json)
    if pressed.is_set() or run.outcome != "succeeded":
        click.get_current_context().exit(INTERRUPTED if pressed.is_set() else FAILED)


def show_result(gate: Gate, ticket: Ticket, run: Run, as_json: bool) -> None:
    from gatekeeper.cli import ticket_view
    from gatekeeper.cli.checkout import fetch_revision
    from gatekeeper.cli.findings_view import flag_lines
    from gatekeeper.review.views import ticket_view as view_of
    from gatekeeper.store.revisions import newest_revision

    revision = newest_revision(gate, ticket.id)
    local_name = fetch_revision(gate, revision) if revision else None
    if as_json:
        return _print_json(gate, ticket, run)
    if run.outcome == "stopped" and run.error:
        output.next_step(run.error["next"])
    if run.outcome != "succeeded":
        return
    view = view_of(gate, ticket)
    if revision:
        here = f"; here as {local_name}" if local_name else ""
        output.say(
            f"\n{ticket.name} is at revision {revision.number}, ", (revision.sha, "yellow"), (here, "dim")
        )
        for line in flag_lines(view["revisions"][-1]["flags"]):
            output.say(*line)
    ticket_view.show_standing(view)


def _new_ticket(gate: Gate, title: str, prompt: str | None, options: dict[str, Any]) -> Ticket:
    from gatekeeper.review import tickets
    from gatekeeper.workflow.runs import require_runnable

    if options["from_revision"]:
        raise click.UsageError("A new ticket has no revision to start from.")
    require_runnable(gate, prompt, options["agent"])  # so that a mistake leaves no ticket behind
    ticket = tickets.open_ticket(gate, title)
    if not options["as_json"]:
        output.done(f"Opened {ticket.name}: {ticket.title}")
    return ticket


def _show_detached(gate: Gate, ticket: Ticket, run: Run, as_json: bool) -> None:
    from gatekeeper.sandbox.probe import probe
    from gatekeeper.store.sessions import session_name

    if not (protection := probe(gate.config.sandbox)).confined:
        output.warn(f"{run.name} is unconfined, so it can reach all that you can: {protection.reason}")
    if as_json:
        return _print_json(gate, ticket, run)
    session = session_name(run.session)
    state = (
        f"is queued for {ticket.name}. {run.waiting['message']}"
        if run.waiting
        else f"is starting on {ticket.name}."
    )
    output.done(f"{run.name} {state}")
    output.next_step(f"gatekeeper session follow {session}")


def _print_json(gate: Gate, ticket: Ticket, run: Run) -> None:
    from gatekeeper.review.views import ticket_view
    from gatekeeper.runner.views import run_view

    output.print_json({**ticket_view(gate, ticket), "run": run_view(gate, run)})
