from __future__ import annotations

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, load_ticket, ticket_argument


@click.command()
@ticket_argument
@click.option("--since-review", is_flag=True, help="Only what changed since your last review of it.")
@click.option("--revision", type=click.IntRange(1), metavar="N", help="Show this revision, not the newest.")
@click.option("--stat", is_flag=True, help="List the files only.")
@json_option
def command(name: str, since_review: bool, revision: int | None, stat: bool, as_json: bool) -> None:
    """Show a ticket's change, from its base to its newest revision.

    \b
    Examples:
      gatekeeper diff T-1
      gatekeeper diff T-1 --since-review
    """
    import dataclasses

    from gatekeeper.cli.diff_view import patch_lines, summary_lines
    from gatekeeper.repo.diffs import diff_revision, diff_since, last_reviewed
    from gatekeeper.store.reviews import last_seen, mark_seen
    from gatekeeper.store.revisions import get_revision

    gate, ticket = load_ticket(name)
    shown = get_revision(gate, ticket.id, revision)
    earlier = last_reviewed(gate, ticket.id) if since_review else None
    if since_review and earlier is None:
        output.warn(f"You ({gate.actor}) have not reviewed {ticket.name} yet, so this is the whole change.")
    files = diff_since(gate, earlier, shown) if earlier else diff_revision(gate, shown)
    # A list of files is no look at a newer revision. As a first look it still pins which one is meant.
    if not stat or last_seen(gate, ticket.id) is None:
        mark_seen(gate, shown, whole=not stat)
    if as_json:
        about = {"id": ticket.name, "revision": shown.number, "commit": shown.sha, "base": shown.base}
        output.print_json(
            {**about, "since": earlier and earlier.number, "files": list(map(dataclasses.asdict, files))}
        )
    elif earlier and not files:
        output.say(f"Nothing has changed since you reviewed revision {earlier.number}.", err=True)
    else:
        output.page(summary_lines(files) if stat else patch_lines(files))
