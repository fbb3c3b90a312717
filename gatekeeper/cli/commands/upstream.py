from __future__ import annotations

from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import complete_ticket, json_option, load_ticket, open_gate

if TYPE_CHECKING:
    from gatekeeper.upstream.report import BranchReport, UpstreamReport


@click.group()
def command() -> None:
    """Exchange commits with the remote that your team shares.

    \b
    Examples:
      gatekeeper config set upstream.url git@example.com:team/app.git
      gatekeeper upstream pull          bring in teammates' commits
      gatekeeper upstream publish       push mode: send what has landed here
      gatekeeper upstream publish T-1   pr mode: send a ticket for a pull request
    """


@command.command()
@click.option("--rejoin", is_flag=True, help="Go on although upstream was force-pushed.")
@click.option("--accept-pointers", is_flag=True, help="Import even if some Git LFS content is missing.")
@json_option
def pull(rejoin: bool, accept_pointers: bool, as_json: bool) -> None:
    """Bring upstream's commits and tags into the protected branches.

    Tickets that landed upstream are marked merged. In push mode, a divergence becomes a ticket.

    \b
    Example:
      gatekeeper upstream pull
    """
    from gatekeeper.upstream.pull import pull

    with output.progress("Pulling", quiet=as_json) as progress:
        report = pull(open_gate(), rejoin=rejoin, accept_pointers=accept_pointers, progress=progress)
    _show(report, as_json)


@command.command()
@click.argument("name", metavar="[TICKET]", required=False, shell_complete=complete_ticket)
@click.option("--branch", "head", metavar="NAME", help="pr mode: the branch for the pull request.")
@click.option("--tags", is_flag=True, help="Also send the tags that upstream lacks.")
@json_option
def publish(name: str | None, head: str | None, tags: bool, as_json: bool) -> None:
    """Send the protected branches upstream or, in pr mode, a ticket.

    A protected branch is never forced. A ticket must pass the whole landing rule; missing checks are run.

    \b
    Examples:
      gatekeeper upstream publish --tags
      gatekeeper upstream publish T-1
    """
    from gatekeeper.upstream.publish import publish

    gate, ticket = load_ticket(name) if name else (open_gate(), None)
    with output.progress("Publishing", quiet=as_json) as progress:
        report = publish(gate, ticket, head=head, tags=tags, progress=progress)
    _show(report, as_json)


def _show(report: UpstreamReport, as_json: bool) -> None:
    if as_json:
        output.print_json(report.as_json())
    for branch in report.branches:
        if not as_json:
            _show_branch(branch)
        if branch.error:
            output.show_error(branch.error)
    if not as_json:
        _show_rest(report)
    if report.error:
        output.show_error(report.error)
    if not report.ok:
        click.get_current_context().exit(1)


def _show_rest(report: UpstreamReport) -> None:
    from gatekeeper.policy.names import some

    if report.tags:
        output.done(f"New tags: {some(report.tags)}")
    if report.receipts == "published":
        output.done("Published the receipts.")
    for note in report.notes:
        output.warn(note)


def _show_branch(branch: BranchReport) -> None:
    for name in branch.landed:
        output.done(f"{name} landed upstream.")
    for note in branch.notes:
        output.say(note)
    if branch.error:
        return
    (output.warn if branch.outcome == "missing" else output.done)(branch.message)
    if branch.link:
        output.say("Open the pull request: ", (branch.link, "underline"))
    elif branch.head:
        output.say(f"Open a pull request from {branch.head} into {branch.branch}.")
    if branch.next:
        output.next_step(branch.next)
