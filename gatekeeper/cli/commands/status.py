from __future__ import annotations

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, open_gate, since_option


@click.command()
@click.option("--all", "everything", is_flag=True, help="List every open ticket, however many there are.")
@since_option("First tell what has happened, and what it cost, since a date or in a span like 12h.")
@json_option
def command(everything: bool, since: str, as_json: bool) -> None:
    """Show what needs you, then what is running, in review, ready and recently landed.

    It exits with 1 if the gate itself is not in working order.

    \b
    Examples:
      gatekeeper status
      gatekeeper status --since 12h
      gatekeeper status --json
    """
    from gatekeeper.cli.inbox_view import show_inbox
    from gatekeeper.reports.inbox import inbox

    view = inbox(open_gate(), everything=everything)
    if since:
        from gatekeeper.cli.news_view import show_news
        from gatekeeper.reports.news import news_since

        view["since"] = news_since(open_gate(), since)
        if not as_json:
            show_news(view["since"], everything=everything)
    if as_json:  # scripts wait until `running` is empty, so it lists what is queued too
        view["running"] += [entry for entry in view["waiting"] if entry.code == "waiting"]
    (output.print_json if as_json else show_inbox)(view)
    if view["health"]:
        click.get_current_context().exit(1)
