from __future__ import annotations

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, load_ticket, message_option, ticket_argument


@click.command()
@ticket_argument
@message_option("A note for the reviewer.")
@json_option
def command(name: str, message: str, as_json: bool) -> None:
    """Make a revision from everything in a ticket's clone, committed or not, and run the checks on it.

    \b
    Example:
      gatekeeper submit T-1 -m "Handle the empty case"
    """
    from gatekeeper.cli.new_revision import check_and_show
    from gatekeeper.flags.scanner import announcing_waits
    from gatekeeper.review.submit import submit_clone

    gate, ticket = load_ticket(name)
    with announcing_waits(lambda line: output.say((line, "dim"), err=True)), output.progress() as progress:
        submission = submit_clone(gate, ticket, message, progress)
    if not as_json:
        output.done(submission.headline)
        for note in submission.notes:
            output.say(note)
    check_and_show(gate, ticket, as_json)
