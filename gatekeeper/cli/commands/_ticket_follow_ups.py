"""`ticket proposed`, `take` and `drop`: the follow-ups that agents propose."""

from __future__ import annotations

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, open_gate
from gatekeeper.policy.problem import Command

_names = click.argument("names", metavar="FOLLOW_UP...", nargs=-1, required=True)


@click.command()
@click.argument("name", metavar="[FOLLOW_UP]", required=False)
@json_option
def proposed(name: str | None, as_json: bool) -> None:
    """Read the follow-up tickets that agents have proposed. None runs until you take it."""
    from gatekeeper.cli.findings_view import follow_up_line, quoted
    from gatekeeper.review.follow_ups import FollowUpView, waiting_views
    from gatekeeper.store.follow_ups import get_follow_up

    gate = open_gate()
    found = [FollowUpView(get_follow_up(gate, name))] if name else waiting_views(gate)
    if as_json:
        return output.print_json(found)
    if not found:
        return output.say("No follow-up is waiting.")
    lines = [line for each in found for line in (follow_up_line(each), *quoted(each.body), [])]
    if first := next((each.id for each in found if not each.taken_as), None):
        lines += [[("to open it: ", "dim"), (Command("ticket take", first), "bold cyan")]]
        lines += [[("or not:     ", "dim"), (Command("ticket drop", first), "cyan")]]
    output.page(lines)


@click.command()
@_names
@json_option
def take(names: tuple[str, ...], as_json: bool) -> None:
    """Open proposed follow-ups, such as F-1, as tickets. It starts no agent."""
    from gatekeeper.review import follow_ups
    from gatekeeper.review.views import TicketSummary

    gate = open_gate()
    with gate.transaction():
        tickets = [follow_ups.take(gate, name) for name in dict.fromkeys(names)]
    if as_json:
        return output.print_json([TicketSummary(ticket) for ticket in tickets])
    for ticket in tickets:
        after = "".join(f"  after T-{other}" for other in ticket.waits_for)
        output.done((ticket.name, "bold yellow"), f"  {ticket.title}", (after, "dim"))
    output.next_step(Command("run-agent", tickets[0].name))


@click.command()
@_names
@json_option
def drop(names: tuple[str, ...], as_json: bool) -> None:
    """Turn down proposed follow-ups. You can still take one later."""
    from gatekeeper.review import follow_ups

    gate = open_gate()
    with gate.transaction():
        dropped = [follow_ups.drop(gate, name) for name in dict.fromkeys(names)]
    if as_json:
        return output.print_json([follow_ups.FollowUpView(each) for each in dropped])
    for each in dropped:
        output.done(f"Dropped {each.name}: {each.title}")
