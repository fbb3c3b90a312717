from __future__ import annotations

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, load_ticket, ticket_argument


@click.command()
@ticket_argument
@click.argument("check", metavar="[NAME]", required=False)
@click.option("--fresh", is_flag=True, help="Run set-up again, and checks that have already passed.")
@click.option("--base", is_flag=True, help="Also run on the branch's tip without the change, and compare.")
@json_option
def command(name: str, check: str | None, fresh: bool, base: bool, as_json: bool) -> None:
    """Run the checks on a ticket's newest revision, replayed on the branch's tip.

    Exits with 1 unless every required check, or the one that you name, passes.

    \b
    Examples:
      gatekeeper check T-1
      gatekeeper check T-1 tests --fresh
      gatekeeper check T-1 tests --base    did it fail before this change too?
    """
    from gatekeeper.cli.check_report import CheckPrinter, show_report
    from gatekeeper.review.checking import check_ticket
    from gatekeeper.store.jobs import CHECK, in_foreground

    gate, ticket = load_ticket(name)
    printer = None if as_json else CheckPrinter(ticket.branch, gate.tip(ticket.branch))
    with in_foreground(gate, [ticket.id], CHECK, name=check, fresh=fresh, base=base):
        report = check_ticket(gate, ticket, check, fresh=fresh, base=base, on_event=printer)
    if as_json:
        output.print_json(report)
    else:
        show_report(report, ticket.branch)
    click.get_current_context().exit(0 if report["passed"] else 1)
