from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from gatekeeper.cli import output
from gatekeeper.cli.commands._ticket_options import attach_option, read_attachments
from gatekeeper.cli.options import complete_ticket, json_option, load_ticket, open_gate, read_text_file
from gatekeeper.cli.run_watch import first_interrupt

if TYPE_CHECKING:
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.runs import Run
    from gatekeeper.store.sent_comments import Feedback
    from gatekeeper.store.tickets import Ticket

FAILED, INTERRUPTED = 1, 130


@click.command()
@click.argument("words", metavar="TICKET... [PROMPT]", nargs=-1, shell_complete=complete_ticket)
@click.option("--new", "title", metavar="TITLE", help="Open a ticket with this title, in place of TICKET.")
@click.option("--all", "everything", is_flag=True, help="Queue every open ticket that has not started.")
@click.option("--agent", metavar="NAME", help="Default: the session's, else the ticket's, else runner.agent.")
@click.option("--model", metavar="MODEL", help="For this run only. `gatekeeper agents` lists them.")
@click.option("--effort", metavar="EFFORT", help="Reasoning effort, for this run only.")
@attach_option
@click.option("--again", metavar="RUN", help="Send that run's prompt, in place of PROMPT.")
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
def command(
    words: tuple[str, ...], title: str | None, again: str | None, everything: bool, **options: Any
) -> None:
    """Let an agent work on a ticket, and watch. A run that succeeds with changes makes a revision.

    PROMPT defaults to the ticket's text, and `-` reads it from standard input. A second prompt continues
    the conversation. Ctrl-C stops the run and keeps its work. Several tickets are queued in the background.

    \b
    Examples:
      gatekeeper run-agent T-1
      gatekeeper run-agent T-1 "Also handle an empty name" --effort high
      gatekeeper run-agent T-2 T-3 T-4
      gatekeeper run-agent --all
      gatekeeper run-agent --new "Add a greeting" --detach
      gatekeeper run-agent T-1 --from-revision 0 --model openai/gpt-5
    """
    options["attachments"] = read_attachments(options.pop("attach"))
    if everything:
        if words or title is not None or again is not None:
            raise click.UsageError("--all sends each ticket its own text, so it takes no TICKET or PROMPT.")
        return _queue_each(open_gate(), None, None, **options)
    names, text = _tickets_and_prompt(words, new=title is not None)
    prompt = _prompt(text, again)
    if title is not None:
        gate = open_gate()
        run_and_show(gate, _new_ticket(gate, title, prompt, options), prompt, **options)
    elif len(names) == 1:
        run_and_show(*load_ticket(names[0]), prompt, **options)
    else:
        _queue_each(open_gate(), [load_ticket(name)[1] for name in names], prompt, **options)


def _tickets_and_prompt(words: tuple[str, ...], *, new: bool) -> tuple[list[str], str | None]:
    """A last word that is spelled like a ticket is one. As a prompt, it can come from standard input."""
    from gatekeeper.policy.names import parse_id

    if new:
        if len(words) > 1:
            raise click.UsageError("--new opens the ticket, so give only a PROMPT with it.")
        return [], next(iter(words), None)
    if not words:
        raise click.UsageError("Name a TICKET, or open one with --new TITLE.")
    are_tickets = [parse_id(word, "T", bare=False) is not None for word in words[1:]]
    if not all(are_tickets[:-1]):
        raise click.UsageError("Put a PROMPT of several words in quotes, after the tickets.")
    return (list(words), None) if all(are_tickets) else (list(words[:-1]), words[-1])


def _prompt(text: str | None, again: str | None) -> str | Feedback | None:
    if again is None:
        return read_text_file(sys.stdin.buffer) if text == "-" else text
    from gatekeeper.store.runs import get_run
    from gatekeeper.store.sent_comments import prompt_like

    if text is not None:
        raise click.UsageError("--again and a PROMPT do not go together.")
    earlier = get_run(open_gate(), again)
    if earlier.role != "work":
        raise click.UsageError(f"{earlier.name} was a {earlier.role}. To repeat it: {earlier.resume_command}")
    return prompt_like(open_gate(), earlier.id, earlier.prompt)


def _queue_each(
    gate: Gate, tickets: list[Ticket] | None, prompt: str | Feedback | None, *, as_json: bool, **options: Any
) -> None:
    """All of them, or none. With no tickets given, those that have not started and that can."""
    from gatekeeper.cli.run_result import show_queued
    from gatekeeper.runs.start import start_run, unstarted_tickets

    del options["detach"], options["notes"]
    with gate.transaction():
        tickets = unstarted_tickets(gate) if tickets is None else tickets
        runs = [start_run(gate, ticket, prompt, **options) for ticket in dict.fromkeys(tickets)]
    show_queued(gate, runs, as_json)


def run_and_show(
    gate: Gate,
    ticket: Ticket,
    prompt: str | Feedback | None = None,
    *,
    as_json: bool = False,
    detach: bool = False,
    notes: bool = False,
    **options: Any,
) -> None:
    """`options` are those of `start_run`. Ends the command with a failure unless the run succeeds."""
    from gatekeeper.runs.start import start_run

    if detach:
        from gatekeeper.cli.run_result import show_detached

        return show_detached(gate, ticket, start_run(gate, ticket, prompt, **options), as_json)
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
    from gatekeeper.jobs.recovery import wake_queue

    with first_interrupt() as pressed:
        run = start()
        wake_queue(gate)
        # Loaded only now, while the run's own process is starting.
        from gatekeeper.cli.run_result import show_result
        from gatekeeper.cli.run_watch import watch

        run = watch(gate, run.root, notes=notes, err=as_json, stop=pressed)
    show_result(gate, ticket, run, as_json)
    if pressed.is_set() or run.outcome != "succeeded":
        click.get_current_context().exit(INTERRUPTED if pressed.is_set() else FAILED)


def _new_ticket(gate: Gate, title: str, prompt: str | Feedback | None, options: dict[str, Any]) -> Ticket:
    from gatekeeper.review import tickets
    from gatekeeper.runs.start import require_runnable

    if options["from_revision"]:
        raise click.UsageError("A new ticket has no revision to start from.")
    require_runnable(gate, prompt, options["agent"])  # so that a mistake leaves no ticket behind
    ticket = tickets.create_ticket(gate, title, attachments=options.pop("attachments"))
    if not options["as_json"]:
        output.done(f"Opened {ticket.name}: {ticket.title}")
    return ticket
