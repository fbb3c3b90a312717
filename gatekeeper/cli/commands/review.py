from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from gatekeeper.cli import output, ticket_view
from gatekeeper.cli.options import complete_ticket, json_option, message_option, open_gate
from gatekeeper.policy.names import FLAGS, SIGNALS, count
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.repo.diffs import FileDiff
    from gatekeeper.review.views import TicketView
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.revisions import Revision
    from gatekeeper.store.tickets import Ticket

_ACTIONS = ("approve", "request_changes", "comment", "revoke", "dismiss", "fix", "by_agent")
_FOR_SEVERAL = ("approve", "accept", "merge", "message")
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
@click.argument("names", metavar="[TICKET]...", nargs=-1, shell_complete=complete_ticket)
@click.option("--next", "following", is_flag=True, help="Show the next ticket that waits for your review.")
@click.option("--approve", is_flag=True, help="Approve the revision that you last looked at.")
@click.option("--merge", is_flag=True, help="With --approve: land it too.")
@click.option(
    "--accept",
    multiple=True,
    type=click.Choice((*FLAGS, *SIGNALS)),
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
def command(names: tuple[str, ...], following: bool, as_json: bool, **given: Any) -> None:
    """Read a ticket's change, then approve it or ask for changes.

    An approval is for the revision that you last looked at, and is refused if a newer one has arrived.
    Of several tickets, each is approved only if that revision was shown to you.

    \b
    Examples:
      gatekeeper review T-1
      gatekeeper review T-1 --approve --merge
      gatekeeper review --next
      gatekeeper review T-1 T-2 T-3 --approve
      gatekeeper review T-1 --comment --at app.py:12 -m "This can be None."
      gatekeeper review T-1 --request-changes -m "Handle the empty case." --run
    """
    from gatekeeper.review.views import TicketView
    from gatekeeper.store.tickets import get_ticket

    _check_usage(given)
    _check_tickets(names, following, given)
    gate = open_gate()
    if following:
        return _show_next(gate, as_json)
    tickets = list({(each := get_ticket(gate, name)).id: each for name in names}.values())
    if len(names) > 1 and given["approve"]:
        return _approve_several(gate, tickets, given, as_json)
    if len(names) > 1:
        return _show_several(gate, tickets, as_json)
    (ticket,) = tickets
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


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def _check_tickets(names: tuple[str, ...], following: bool, given: dict[str, Any]) -> None:
    used = [name for name, value in given.items() if value]
    if following and (names or used):
        raise click.UsageError(f"--next and {'a ticket' if names else _option(used[0])} do not go together.")
    if not (names or following):
        raise click.UsageError("Name a ticket, or use --next.")
    if len(names) > 1 and (extra := [name for name in used if name not in _FOR_SEVERAL]):
        raise click.UsageError(f"{_option(extra[0])} takes one ticket.")


def _check_usage(given: dict[str, Any]) -> None:
    actions = [action for action in _ACTIONS if given[action]]
    if len(actions) > 1:
        raise click.UsageError(f"{_option(actions[0])} and {_option(actions[1])} do not go together.")
    for name, needed in _GOES_WITH.items():
        if given[name] and not any(given[action] for action in needed):
            raise click.UsageError(f"{_option(name)} goes with {' or '.join(map(_option, needed))}.")
    for name in ("fix", "by_agent"):
        if given[name] and (extra := [other for other in ("message", "revision", "waive") if given[other]]):
            raise click.UsageError(f"{_option(name)} and {_option(extra[0])} do not go together.")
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


def _approve_several(gate: Gate, tickets: list[Ticket], given: dict[str, Any], as_json: bool) -> None:
    from gatekeeper.cli.commands.merge import merge_and_show
    from gatekeeper.review.approving import approve_shown
    from gatekeeper.review.leftovers import leftover_warnings

    wanted = [(ticket, None) for ticket in tickets]
    results = approve_shown(gate, wanted, accept=given["accept"], message=given["message"])
    approved = [result.ticket for result in results if result.revision]
    for ticket, revision, refusal in results:
        if refusal:
            output.say(("✗ ", "red"), f"{ticket.name} was not approved: {ticket.title}", err=True)
            output.say((f"  [{refusal.code}] ", "red"), refusal.message, err=True)
            output.say(("  next: ", "dim"), (refusal.next_step, "bold cyan"), err=True)
        elif revision and not as_json:
            output.done(f"Approved {ticket.name} revision {revision.number} ({revision.sha[:12]}).")
        for warning in leftover_warnings(gate, ticket) if revision and not given["merge"] else []:
            output.warn(warning)
    complete = len(approved) == len(tickets)
    if given["merge"] and complete:
        return merge_and_show(gate, approved, as_json)
    if as_json:
        rows = [{"id": one.name, "revision": at and at.number, "error": why} for one, at, why in results]
        output.print_json({"ok": complete, "results": rows})
    else:
        if not complete:
            output.say(
                f"{len(approved)} of {len(tickets)} approved." + " Nothing was merged." * given["merge"]
            )
        if approved:
            output.next_step(_landing_step(gate, approved))
    click.get_current_context().exit(0 if complete else 1)


def _landing_step(gate: Gate, approved: list[Ticket]) -> str:
    if gate.config.upstream.mode == "pr":
        return Command("status")
    return Command("merge", *(ticket.name for ticket in approved))


def _show_next(gate: Gate, as_json: bool) -> None:
    from gatekeeper.reports.inbox import inbox, next_to_read, review_queue
    from gatekeeper.store.tickets import get_ticket

    queue = review_queue(inbox(gate, landed=0))
    names = [entry.id for entry in queue]
    if entry := next_to_read(queue):
        ticket = get_ticket(gate, entry.id)
        if as_json:
            return output.print_json({**_as_json(gate, ticket), "queue": names})
        left = sum(not each.shown for each in queue) - 1
        more: list[output.Span] = [(f"{left} more to read: ", "dim"), (Command("review --next"), "cyan")]
        return _show(
            gate, ticket, None, as_json, [more if left else [("That was the last one to read.", "dim")]]
        )
    if as_json:
        return output.print_json({"id": None, "queue": names})
    if not queue:
        output.say("Nothing waits for your review.")
        return output.next_step(Command("status"))
    output.say(f"You have read all that waits for your review. {count(len(names), 'ticket')} to decide on:")
    output.table([[(each.id, "yellow"), each.title, (each.message, "dim")] for each in queue], indent=2)
    output.say(("to approve: ", "dim"), (Command("review --approve", blank="TICKET..."), "bold cyan"))


def _show_several(gate: Gate, tickets: list[Ticket], as_json: bool) -> None:
    """Each in a pager of its own, so that leaving one does not count the others as shown."""
    from gatekeeper.store.revisions import get_revision

    for ticket in tickets:
        get_revision(gate, ticket.id)  # refuses before anything counts as shown
    if as_json:
        return output.print_json({"tickets": [_as_json(gate, ticket) for ticket in tickets]})
    for position, ticket in enumerate(tickets):
        output.say(end="\n" * bool(position))
        _show(gate, ticket, None, as_json)


def _show(
    gate: Gate,
    ticket: Ticket,
    number: int | None,
    as_json: bool,
    footer: Sequence[Sequence[output.Span]] = (),
) -> None:
    from gatekeeper.cli.checkout import fetch_revision
    from gatekeeper.review.views import TicketView
    from gatekeeper.store.revisions import newest_revision

    if as_json:
        return output.print_json(_as_json(gate, ticket, number))
    if newest_revision(gate, ticket.id) is None:  # a question or a plan is all that there is to read
        output.page(ticket_view.answer_lines(TicketView(gate, ticket)))
    view, revision, files = _read(gate, ticket, number)
    output.page(chain(ticket_view.review_page(view, files, fetch_revision(gate, revision)), footer))


def _as_json(gate: Gate, ticket: Ticket, number: int | None = None) -> dict[str, Any]:
    import dataclasses

    view, _, files = _read(gate, ticket, number)
    return {**vars(view), "files": [dataclasses.asdict(file) for file in files]}


def _read(gate: Gate, ticket: Ticket, number: int | None) -> tuple[TicketView, Revision, list[FileDiff]]:
    """The revision counts as shown from here on."""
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
    return view, revision, files
