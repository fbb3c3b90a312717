from __future__ import annotations

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, load_ticket, message_option


@click.command()
@click.argument("name", metavar="TICKET")
@message_option("Why it is taken back.")
@json_option
def command(name: str, message: str, as_json: bool) -> None:
    """Open a ticket that takes back a landed one. It needs review and checks like any other.

    \b
    Example:
      gatekeeper revert T-1 -m "It breaks sign-in on Safari"
    """
    from gatekeeper.cli.new_revision import check_and_show
    from gatekeeper.landing.revert import revert_ticket

    gate, ticket = load_ticket(name)
    submission = revert_ticket(gate, ticket, message)
    revert = submission.ticket
    if not as_json:
        output.done(f"{'Opened' if submission.created else 'Already open as'} {revert.name}: {revert.title}")
    check_and_show(gate, revert, as_json)
