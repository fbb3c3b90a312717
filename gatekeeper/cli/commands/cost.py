from __future__ import annotations

from typing import Any

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import complete_ticket, json_option, load_ticket, open_gate, since_option
from gatekeeper.core.formats import dollars
from gatekeeper.policy.names import count

MOST_TICKETS = 20
_FIGURES = ("RUNS", "TOKENS IN", "CACHED", "OUT", "COST")


@click.command()
@click.argument("name", metavar="[TICKET]", required=False, shell_complete=complete_ticket)
@since_option("Only runs since a date, or in a span like 7d.")
@json_option
def command(name: str | None, since: str, as_json: bool) -> None:
    """Show what agents have cost, by ticket and by model.

    \b
    Examples:
      gatekeeper cost --since 7d
      gatekeeper cost T-1
    """
    from gatekeeper.reports.cost import cost_report

    gate, ticket = load_ticket(name) if name else (open_gate(), None)
    report = cost_report(gate, ticket, since)
    if as_json:
        return output.print_json(report)
    total, tickets = report["total"], report["tickets"]
    if not total["runs"]:
        return output.say(
            "No agent has run" + f" on {name}" * bool(name) + (" in that time." if since else " yet.")
        )
    rows = [
        [each["id"], *_figures(each), each["state"], each["title"][:60]] for each in tickets[:MOST_TICKETS]
    ]
    output.table(rows, ("TICKET", *_FIGURES, "STATE", "TITLE"))
    if len(tickets) > MOST_TICKETS:
        output.say(
            (f"and {count(len(tickets) - MOST_TICKETS, 'cheaper ticket')}; --json lists them all", "dim")
        )
    output.say()
    rows = [[each["model"] or "(not reported)", *_figures(each)] for each in report["models"]]
    output.table(rows, ("MODEL", *_FIGURES))
    output.say()
    unpriced = f" {count(total['unpriced_runs'], 'run')} reported no cost." * bool(total["unpriced_runs"])
    output.say(
        (f"Total: {dollars(total['cost_usd'])}", "bold"), f" for {count(total['runs'], 'run')}.", unpriced
    )


def _figures(sums: dict[str, Any]) -> list[str]:
    tokens = sums["tokens"]
    amounts = (
        sums["runs"],
        tokens["input"] + tokens["cache_write"],
        tokens["cache_read"],
        tokens["output"] + tokens["reasoning"],
    )
    return [*(f"{amount:,}" for amount in amounts), dollars(sums["cost_usd"]) if sums["cost_usd"] else "-"]
