from __future__ import annotations

import click

from gatekeeper.cli import output, ticket_view
from gatekeeper.cli.options import json_option, open_ticket, ticket_argument


@click.command()
@ticket_argument
@click.option("-m", "--message", default="", metavar="TEXT", help="A note for the reviewer.")
@json_option
def command(name: str, message: str, as_json: bool) -> None:
    """Make a revision from everything in a ticket's clone, committed or not.

    \b
    Example:
      gatekeeper submit T-1 -m "Handle the empty case"
    """
    from gatekeeper.cli.checkout import fetch_revision
    from gatekeeper.review.submit import submit_clone
    from gatekeeper.review.views import ticket_view as view_of

    gate, ticket = open_ticket(name)
    submission = submit_clone(gate, ticket, message)
    fetch_revision(gate, submission.revision)
    view = view_of(gate, ticket)
    if as_json:
        return output.print_json(view)
    output.done(submission.headline)
    for note in submission.notes:
        output.say(note)
    for line in ticket_view.flag_lines(view["revisions"][-1]["flags"]):
        output.say(*line)
    ticket_view.show_standing(view)
