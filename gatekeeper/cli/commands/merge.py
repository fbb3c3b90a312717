from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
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
@click.argument("names", metavar="[TICKET]...", nargs=-1, shell_complete=complete_ticket)
@click.option(
    "--all", "everything", is_flag=True, help="Every approved ticket; with --when-ready, every open one."
)
@click.option(
    "--when-ready", is_flag=True, help="Return now, and land each in the background once it is ready."
)
@json_option
def command(names: tuple[str, ...], everything: bool, when_ready: bool, as_json: bool) -> None:
    """Land approved tickets, each checked on the tip that it lands on.

    Several are checked at once, each on top of those ahead of it. A ticket that cannot land is reported, and the
    rest go on. It is safe to run again after an interruption.

    \b
    Examples:
      gatekeeper merge T-1
      gatekeeper merge T-2 T-3 T-4
      gatekeeper merge --all
      gatekeeper merge T-5 --when-ready
    """
    from gatekeeper.landing.requests import approved_tickets, tickets_by_priority
    from gatekeeper.store.tickets import get_ticket

    if bool(names) == everything:
        raise click.UsageError("Name the tickets, or give --all.")
    gate = open_gate()
    tickets = [get_ticket(gate, name) for name in dict.fromkeys(names)]
    if everything:
        tickets = tickets_by_priority(gate) if when_ready else approved_tickets(gate)
    if not tickets and not as_json:
        output.say("No ticket is open." if when_ready else "No open ticket is approved.")
        return output.next_step(Command("status"))
    (_wish_and_show if when_ready else merge_and_show)(gate, tickets, as_json)


def _wish_and_show(gate: Gate, tickets: Sequence[Ticket], as_json: bool) -> None:
    from gatekeeper.jobs.recovery import wake_queue
    from gatekeeper.landing.requests import land_when_ready
    from gatekeeper.review.readiness import blockers

    with gate.transaction():
        for ticket in tickets:
            land_when_ready(gate, ticket)
    left = {ticket.name: blockers(gate, ticket) for ticket in tickets}
    wake_queue(gate)
    if as_json:
        return output.print_json(
            {"results": [{"id": name, "blockers": found} for name, found in left.items()]}
        )
    for name, found in left.items():
        reasons = [blocker.message for blocker in found if blocker.code != "check-missing"]
        output.done((name, "bold yellow"), " will land when it is ready.", *(f" {one}" for one in reasons))
    output.next_step(Command("queue"))


def merge_and_show(gate: Gate, tickets: Sequence[Ticket], as_json: bool) -> None:
    """Exits with 1 unless every ticket has landed."""
    from gatekeeper.jobs.merging import merge_tickets
    from gatekeeper.landing.merge_queue import merge_summary

    results = []
    with (
        output.progress("Landing", quiet=as_json) as progress,
        closing(merge_tickets(gate, tickets, progress)) as landings,
    ):
        for result in landings:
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
