from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import complete_ticket, json_option, open_gate
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.landing.merge_queue import MergeResult
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.tickets import Ticket


@click.command()
@click.argument("names", metavar="TICKET...", nargs=-1, required=True, shell_complete=complete_ticket)
@json_option
def command(names: tuple[str, ...], as_json: bool) -> None:
    """Land approved tickets, each checked on the tip that it lands on.

    A ticket that cannot land is reported, and the rest go on. It is safe to run again after an interruption.

    \b
    Examples:
      gatekeeper merge T-1
      gatekeeper merge T-2 T-3 T-4
    """
    from gatekeeper.store.tickets import get_ticket

    gate = open_gate()
    merge_and_show(gate, [get_ticket(gate, name) for name in names], as_json)


def merge_and_show(gate: Gate, tickets: Sequence[Ticket], as_json: bool) -> None:
    """Exits with 1 unless every ticket has landed."""
    from gatekeeper.landing.merge_queue import merge_summary, merge_tickets
    from gatekeeper.store.jobs import MERGE, in_foreground

    results = []
    with (
        in_foreground(gate, [ticket.id for ticket in tickets], MERGE),
        output.progress("Landing", quiet=as_json) as progress,
    ):
        for result in merge_tickets(gate, tickets, progress):
            results.append(result)
            if not as_json:
                progress.pause()
                _show_result(gate, result)
    summary = merge_summary(gate, results)
    if as_json:
        output.print_json(summary)
    else:
        _show_summary(gate, summary)
    if not summary["ok"]:
        click.get_current_context().exit(1)


def _show_result(gate: Gate, result: MergeResult) -> None:
    from gatekeeper.cli.findings_view import check_lines
    from gatekeeper.review.views import TicketView

    ticket = result.ticket
    if result.commit:
        verb = "landed" if result.outcome == "landed" else "had already landed"
        where = f" {verb} on {ticket.branch} as {result.commit[:12]}: "
        output.done((ticket.name, "bold yellow"), where, ticket.title)
        for warning in result.warnings:
            output.warn(warning)
        return
    output.say(("✗ ", "red"), (ticket.name, "bold yellow"), " did not land: ", ticket.title, err=True)
    # A check that was not run for a ticket that is blocked anyway is no reason of its own.
    for blocker in [each for each in result.blockers if each.code != "check-missing"] or result.blockers:
        output.say((f"  [{blocker.code}] ", "red"), blocker.message, err=True)
    if any(blocker.code == "check-failed" for blocker in result.blockers):
        for line in check_lines([check for check in TicketView(gate, ticket).checks if check.output]):
            output.say("  ", *line, err=True)
    output.say(("  next: ", "dim"), (result.blockers[0].next_step, "bold cyan"), err=True)


def _show_summary(gate: Gate, summary: dict[str, Any]) -> None:
    from gatekeeper.cli.checkout import pull_command

    results = summary["results"]
    landed = [result for result in results if result["commit"]]
    if len(results) > 1:
        left = ", ".join(result["id"] for result in results if not result["commit"])
        output.say(f"{len(landed)} of {len(results)} landed." + (f" Not landed: {left}." if left else ""))
    for name in summary["conflicts"]:
        output.say((f"{name} now conflicts: ", "yellow"), (Command("ticket update", name), "cyan"))
    if landed and gate.config.upstream.url:
        output.say(("to send it upstream: ", "dim"), (Command("upstream publish"), "cyan"))
    for branch in dict.fromkeys(result["branch"] for result in landed):
        output.next_step(pull_command(gate, branch))
