from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from gatekeeper.cli import output, ticket_view
from gatekeeper.cli.options import json_option, load_ticket, message_option, ticket_argument
from gatekeeper.policy.names import FLAGS

if TYPE_CHECKING:
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.revisions import Revision
    from gatekeeper.store.tickets import Ticket

_ACTIONS = ("approve", "request_changes", "comment", "revoke", "dismiss", "fix", "by_agent")
_GOES_WITH = {
    "merge": ["approve"],
    "accept": ["approve"],
    "run": ["request_changes"],
    "at": ["comment", "request_changes"],
}


def _place(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, int] | None:
    if not values:
        return None
    if len(values) > 1:
        raise click.BadParameter("a comment is about one line; make one comment for each")
    path, _colon, line = values[0].rpartition(":")
    if not path or not line.isdecimal():
        raise click.BadParameter("write it as FILE:LINE, like src/app.py:12")
    return path, int(line)


@click.command()
@ticket_argument
@click.option("--approve", is_flag=True, help="Approve the revision that you last looked at.")
@click.option("--merge", is_flag=True, help="With --approve: land it too.")
@click.option(
    "--accept",
    multiple=True,
    type=click.Choice(FLAGS),
    metavar="FLAG",
    help="With --approve: accept a flag. Repeatable.",
)
@click.option("--request-changes", is_flag=True, help="Block the ticket until you approve it.")
@click.option("--run", is_flag=True, help="With --request-changes: send the comments to the agent.")
@click.option("--fix", is_flag=True, help="Send open comments, failed checks and findings to the agent.")
@click.option("--by-agent", is_flag=True, help="Have the agent named in review.reviewer review it now.")
@click.option("--comment", is_flag=True, help="Comment without deciding.")
@click.option("--revoke", is_flag=True, help="Withdraw your approval or your request for changes.")
@click.option("--dismiss", metavar="REVIEWER", help="Set aside that person's request for changes. Needs -m.")
@click.option(
    "--waive",
    multiple=True,
    metavar="CHECK",
    help="Excuse a check for the present tree. Needs -m. Repeatable.",
)
@message_option("The comment or the reason.")
@click.option(
    "--at", multiple=True, metavar="FILE:LINE", callback=_place, help="The line that the comment is about."
)
@click.option("--revision", type=click.IntRange(1), metavar="N", help="The revision that you mean.")
@json_option
def command(name: str, as_json: bool, **given: Any) -> None:
    """Read a ticket's change, then approve it or ask for changes.

    An approval is for the revision that you last looked at, and is refused if a newer one has arrived.

    \b
    Examples:
      gatekeeper review T-1
      gatekeeper review T-1 --approve --merge
      gatekeeper review T-1 --comment --at app.py:12 -m "This can be None."
      gatekeeper review T-1 --request-changes -m "Handle the empty case." --run
    """
    from gatekeeper.review.views import TicketView

    _check_usage(given)
    gate, ticket = load_ticket(name)
    if not given["waive"] and not any(given[action] for action in _ACTIONS):
        return _show(gate, ticket, given["revision"], as_json)
    if given["by_agent"]:
        return _review_by_agent(gate, ticket, as_json)
    said = list(_act(gate, ticket, given))
    if not as_json:
        for line in said:
            output.done(line)
    if given["approve"] and not given["merge"]:  # a plain push may land it, and that looks into no clone
        from gatekeeper.review.leftovers import leftover_warnings

        for warning in leftover_warnings(gate, ticket):
            output.warn(warning)
    if given["merge"]:
        from gatekeeper.cli.commands.merge import merge_and_show

        return merge_and_show(gate, [ticket], as_json)
    if given["run"] or given["fix"]:
        from gatekeeper.cli.commands.run_agent import run_and_show
        from gatekeeper.runs.prompts import review_prompt

        return run_and_show(gate, ticket, review_prompt(gate, ticket), as_json=as_json)
    return (output.print_json if as_json else ticket_view.show_standing)(TicketView(gate, ticket))


def _check_usage(given: dict[str, Any]) -> None:
    def option(name: str) -> str:
        return "--" + name.replace("_", "-")

    actions = [action for action in _ACTIONS if given[action]]
    if len(actions) > 1:
        raise click.UsageError(f"{option(actions[0])} and {option(actions[1])} do not go together.")
    for name, needed in _GOES_WITH.items():
        if given[name] and not any(given[action] for action in needed):
            raise click.UsageError(f"{option(name)} goes with {' or '.join(map(option, needed))}.")
    for name in ("fix", "by_agent"):
        if given[name] and (extra := [other for other in ("message", "revision", "waive") if given[other]]):
            raise click.UsageError(f"{option(name)} and {option(extra[0])} do not go together.")
    if given["message"] and not actions and not given["waive"]:
        raise click.UsageError("-m needs something to go with, such as --comment or --request-changes.")


def _act(gate: Gate, ticket: Ticket, given: dict[str, Any]) -> Iterator[str]:
    from gatekeeper.review import reviews
    from gatekeeper.review.places import Place

    def said(verb: str, revision: Revision) -> str:
        return f"{verb} {ticket.name} revision {revision.number} ({revision.sha[:12]})."

    message, number, at = given["message"], given["revision"], given["at"] and Place(*given["at"])
    with gate.transaction():  # a waiver and an approval given together are stored together
        for check in dict.fromkeys(given["waive"]):
            tree = reviews.waive(gate, ticket, check, message, revision=number)
            yield f"Waived {check} for tree {tree[:12]} only."
        if given["approve"]:
            yield said(
                "Approved",
                reviews.approve(gate, ticket, revision=number, accept=given["accept"], message=message),
            )
        elif given["request_changes"]:
            yield said(
                "Asked for changes to", reviews.request_changes(gate, ticket, message, revision=number, at=at)
            )
        elif given["comment"]:
            yield said("Commented on", reviews.comment(gate, ticket, message, revision=number, at=at))
        elif given["revoke"]:
            reviews.revoke(gate, ticket, message)
            yield f"Withdrew your review of {ticket.name}."
        elif given["dismiss"]:
            reviews.dismiss(gate, ticket, given["dismiss"], message)
            yield f"Dismissed {given['dismiss']}'s request for changes to {ticket.name}."


def _review_by_agent(gate: Gate, ticket: Ticket, as_json: bool) -> None:
    from gatekeeper.cli.commands.run_agent import follow_and_show
    from gatekeeper.runs.agent_review import start_review
    from gatekeeper.store.agent_reviews import FAILED, agent_review_of
    from gatekeeper.store.revisions import get_revision

    follow_and_show(gate, ticket, lambda: start_review(gate, ticket), as_json=as_json)
    if (review := agent_review_of(gate, get_revision(gate, ticket.id))) and review.status == FAILED:
        click.get_current_context().exit(1)


def _show(gate: Gate, ticket: Ticket, number: int | None, as_json: bool) -> None:
    import dataclasses

    from gatekeeper.cli.checkout import fetch_revision
    from gatekeeper.repo.diffs import diff_revision, list_commits
    from gatekeeper.review.leftovers import leftover_warnings
    from gatekeeper.review.views import TicketView
    from gatekeeper.store.reviews import mark_seen
    from gatekeeper.store.revisions import get_revision

    revision = get_revision(gate, ticket.id, number)
    files = diff_revision(gate, revision)
    view = TicketView(gate, ticket)
    view.revision, view.commits = revision.number, list_commits(gate, revision)
    view.warnings = leftover_warnings(gate, ticket)
    mark_seen(gate, revision)
    if as_json:
        output.print_json({**vars(view), "files": [dataclasses.asdict(file) for file in files]})
    else:
        output.page(ticket_view.review_page(view, files, fetch_revision(gate, revision)))
