from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from gatekeeper.cli import output
from gatekeeper.cli.commands._ticket_options import choice_options
from gatekeeper.cli.findings_view import quoted
from gatekeeper.cli.options import json_option, open_gate, read_text_file
from gatekeeper.cli.ticket_facts import choices_text
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import count
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.upkeep.importing import Imported
    from gatekeeper.upkeep.ticket_files import TicketFile


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--branch", metavar="NAME", help="The protected branch that they are for. Default: the first.")
@click.option("--dry-run", is_flag=True, help="Show how the file reads, and open nothing.")
@click.option("--run", is_flag=True, help="Start the agent on each new ticket, in the background.")
@choice_options
@json_option
def import_(
    file: BinaryIO, branch: str | None, dry_run: bool, run: bool, as_json: bool, **choices: Any
) -> None:
    """Open many tickets from a Markdown list or JSON: all of them, or none.

    Each top-level list item is a ticket: its first line is the title, and what is indented under it the body.
    JSON is a list of objects with "title" and, if you like, "body", "after", "paths", "branch",
    "agent", "model", "effort" and "priority"; the options of those names are for entries that have none.
    A GitHub issue keeps its link, labels and comments. What was imported before is not opened again.

    \b
    Examples:
      gatekeeper ticket import TODO.md --dry-run
      gatekeeper ticket import tickets.json --run
      gh issue list --json title,body,url,labels,comments | gatekeeper ticket import -
    """
    from gatekeeper.review.unmatched import unmatched_paths
    from gatekeeper.review.views import TicketSummary
    from gatekeeper.runs.start import require_runnable, start_run
    from gatekeeper.upkeep.importing import check_drafts, fill_in, import_tickets
    from gatekeeper.upkeep.ticket_files import read_ticket_file

    if dry_run and run:
        raise click.UsageError("--dry-run and --run do not go together.")
    gate = open_gate()
    read = read_ticket_file(read_text_file(file), str(getattr(file, "name", "The input")))
    fill_in(read, **choices)
    for note in read.notes:
        output.warn(note)
    if dry_run:
        check_drafts(gate, read, branch)
        return _show_drafts(read, as_json)
    if run:
        check_drafts(gate, read, branch)
        for agent in dict.fromkeys(draft.agent for draft in read.drafts):
            require_runnable(gate, None, agent)  # a missing agent is reported before any ticket is opened
    imported = import_tickets(gate, read, branch)
    if not as_json:
        _show_imported(imported)
    for warning in unmatched_paths(gate, imported.opened):
        output.warn(warning)
    for ticket in imported.opened if run else []:
        start_run(gate, ticket)
    if as_json:
        lists = {key: list(map(TicketSummary, tickets)) for key, tickets in vars(imported).items()}
        output.print_json({**lists, "notes": read.notes})
    else:
        first = imported.opened[0].name if imported.opened and not run else None
        output.next_step(Command("run-agent", first) if first else Command("status"))


def _show_imported(imported: Imported) -> None:
    output.done(f"Opened {count(len(imported.opened), 'ticket')}.")
    for tickets, is_new in ((imported.opened, True), (imported.existing, False)):
        for ticket in tickets:
            remark = "" if is_new else f"  already {ticket.state}"
            output.say((f"  {ticket.name}  ", "yellow"), ticket.title, (remark, "dim"))


def _show_drafts(read: TicketFile, as_json: bool) -> None:
    if as_json:
        return output.print_json({"tickets": list(map(dataclasses.asdict, read.drafts)), "notes": read.notes})
    for draft in read.drafts:
        after = f"  after {one_line(', '.join(draft.after))}" if draft.after else ""
        output.say((one_line(draft.title), "bold"), (after, "dim"))
        for fact in filter(None, (choices_text(draft), draft.link, ", ".join(draft.labels))):
            output.say((f"  {fact}", "dim"))
        for line in quoted(f"{draft.body}\n\n{draft.comments}".strip()):
            output.say(*line)
    output.say(f"That is {count(len(read.drafts), 'ticket')}. Nothing was opened.")
