"""What happened while you were away, on the terminal."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from gatekeeper.cli import output
from gatekeeper.core.formats import dollars, shorten
from gatekeeper.policy.names import count

if TYPE_CHECKING:
    from gatekeeper.reports.news import TicketNews

MOST_TICKETS = 50
_OUTCOMES = {"limit": "hit a limit", "running": "still at work"}
_REVIEWS = {"approve": "approved", "request-changes": "changes requested", "comment": "commented on"}


def show_news(news: dict[str, Any], *, everything: bool) -> None:
    heading = (f"Since {datetime.fromisoformat(news['at']).astimezone():%a %Y-%m-%d %H:%M}", "bold")
    tickets, total = news["tickets"], sum(news["runs"].values())
    if not (tickets or total or news["refusals"]):
        return output.say(heading, ": nothing has happened.\n")
    facts = [_runs(news["runs"]), count(news["revisions"], "revision"), f"{len(news['landed'])} landed"]
    facts += [f"{count(news['refusals'], 'refusal')} by the hooks"] * bool(news["refusals"])
    unpriced = news["unpriced_runs"]
    if total > unpriced:
        facts.append(
            dollars(news["cost_usd"]) + f" ({count(unpriced, 'run')} reported no cost)" * bool(unpriced)
        )
    elif total:
        facts.append("no cost reported")
    output.say(heading, f": {' · '.join(facts)}")
    listed = tickets if everything else tickets[-MOST_TICKETS:]
    rows: list[list[output.Span]] = [
        [
            (each.id, "yellow"),
            shorten(each.title, 40),
            _story(each),
            dollars(each.cost_usd) * bool(each.cost_usd),
        ]
        for each in listed
    ]
    output.table(rows, indent=2)
    if len(listed) < len(tickets):
        output.say((f"  and {count(len(tickets) - len(listed), 'older ticket')}; --all lists them", "dim"))
    output.say()


def _runs(outcomes: Mapping[str, int]) -> str:
    others = [
        f"{times} {_OUTCOMES.get(name, name)}" for name, times in outcomes.items() if name != "succeeded"
    ]
    return count(sum(outcomes.values()), "run") + f" ({', '.join(others)})" * bool(others)


def _story(news: TicketNews) -> str:
    reviews = [
        f"{_REVIEWS.get(each['kind'], 'review withdrawn')} by {each['actor']}" for each in news.reviews
    ]
    steps = [
        "opened" * news.opened,
        _runs(news.runs) * bool(news.runs),
        count(len(news.revisions), "revision") * bool(news.revisions),
        *dict.fromkeys(reviews),
        count(news.refusals, "refusal") * bool(news.refusals),
        "landed" * news.landed,
        "closed" * news.closed,
    ]
    return ", ".join(filter(None, steps)) or "closed and reopened"
