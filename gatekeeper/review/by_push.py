"""Submitting by `git push`: finds the ticket that the work belongs to, or opens one."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from gatekeeper.core.text import one_line
from gatekeeper.flags.current import scan_new_ticket
from gatekeeper.policy.names import FOR, parse_id, ticket_name
from gatekeeper.policy.problem import Advice, GateError, Shell
from gatekeeper.policy.refs import submit_command
from gatekeeper.review.rewrites import amended_lower_ticket, read_commits, relatives
from gatekeeper.review.submit import Change, Submission, examine, store_revision, submit_commit
from gatekeeper.review.tickets import LONGEST_TITLE, clean_title, create_ticket, edit_ticket, require_open
from gatekeeper.store import revisions
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket, get_ticket


@dataclass(frozen=True)
class PushOptions:
    title: str | None = None
    message: str = ""
    new: bool = False  # open a ticket even if the work looks like an open one's

    @classmethod
    def parse(cls, options: list[str]) -> PushOptions:
        title, lines, new = None, [], False
        for option in options:
            name, equals, value = option.partition("=")
            if name == "title" and equals:
                title = clean_title(value)
            elif name == "message" and equals:
                lines.append(value)
            elif option == "new":
                new = True
            else:
                reason = f"Unknown push option '{one_line(option)[:80]}'."
                raise GateError("bad-option", reason, "Use -o title=TEXT, -o message=TEXT or -o new.")
        return cls(title, "\n".join(lines), new)


def submit_push(
    gate: Gate, target: str, commit: str, options: PushOptions, remote: str, clone_of: int | None = None
) -> Submission:
    """`target` is what follows refs/for/: a protected branch or a ticket. `clone_of`: whose clone pushes."""
    if clone_of is not None and not options.new:
        ticket = get_ticket(gate, clone_of)
        if (ticket.branch, ticket.state) == (target, "open"):
            return _add_revision(gate, ticket, commit, options)
    if target in gate.config.protected:
        with gate.lock(f"for-{target}"):  # two pushes of the same work must find each other
            return _for_branch(gate, target, commit, options, remote)
    if parse_id(target, "T") is None:
        reason = f"'{one_line(target)}' is neither a ticket nor a protected branch."
        raise GateError("reserved-ref", reason, submit_command(remote, commit, gate.config.protected[0]))
    ticket = get_ticket(gate, target)
    if ticket.state == "merged" and not revisions.revisions_of_commit(gate, commit):
        reason = f"{ticket.name} has already landed on {ticket.branch}, so this work needs a new ticket."
        raise GateError("ticket-merged", reason, submit_command(remote, commit, ticket.branch))
    return _add_revision(gate, ticket, commit, options)


def _add_revision(gate: Gate, ticket: Ticket, commit: str, options: PushOptions) -> Submission:
    submission = submit_commit(gate, ticket, commit, message=options.message)
    if options.title in (None, ticket.title):
        return submission
    return dataclasses.replace(submission, ticket=edit_ticket(gate, ticket, title=options.title))


def _for_branch(gate: Gate, branch: str, commit: str, options: PushOptions, remote: str) -> Submission:
    if not options.new and (ticket := _ticket_with_commit(gate, branch, commit, remote)):
        return _add_revision(gate, ticket, commit, options)
    change = examine(gate, branch, commit)
    owners = revisions.commit_owners(gate, change.commits)
    own = read_commits(gate, [sha for sha in change.commits if sha not in owners] or [commit])
    same, similar = (
        (None, None)
        if options.new
        else relatives(gate, branch, change.tree, change.commits, change.paths, own)
    )
    if same is not None:
        _refuse_amended_lower_work(gate, same, change, branch, remote)
        submission = _add_revision(gate, get_ticket(gate, same), commit, options)
        note = f"This is {ticket_name(same)}'s work, amended. For a separate ticket, push with -o new."
        return dataclasses.replace(submission, notes=(note, *submission.notes))
    first = next((one for one in reversed(own) if len(one.parents) < 2), own[-1])  # not the merge of a pull
    title = options.title or one_line(first.subject)[:LONGEST_TITLE] or f"Commit {commit[:12]}"
    scan = scan_new_ticket(gate, branch, clean_title(title), change.base, commit)
    with gate.transaction():
        ticket = create_ticket(gate, title, body=options.message or first.body, branch=branch)
        submission = store_revision(gate, ticket, change, scan, message=options.message)
    related = dict.fromkeys(owners.values(), "builds on") | ({similar: "resembles"} if similar else {})
    notes = [
        line
        for other, relation in related.items()
        if get_ticket(gate, other).state == "open"
        for line in (
            f"This new ticket {relation} {ticket_name(other)}. If you meant a new revision of that one:",
            f"  gatekeeper ticket close {ticket.name}; {submit_command(remote, commit, ticket_name(other))}",
        )
    ]
    return dataclasses.replace(submission, notes=tuple(notes))


def _refuse_amended_lower_work(gate: Gate, ticket: int, change: Change, branch: str, remote: str) -> None:
    """The amendment would pass for the upper ticket's work, and the lower one would land without it."""
    if amended := amended_lower_ticket(gate, ticket, change.commits):
        lower, upper, top = ticket_name(amended[0]), ticket_name(ticket), amended[1]
        reason = (
            f"This push also amends {lower}, on which {upper} stands. Submit that first; "
            f"or, to make it all {upper}'s work, push to {FOR}{upper}."
        )
        pushes = (submit_command(remote, top, lower), submit_command(remote, change.commit, branch))
        raise GateError("depends-on", reason, Advice(*map(Shell, pushes)))


def _ticket_with_commit(gate: Gate, branch: str, commit: str, remote: str) -> Ticket | None:
    known = [get_ticket(gate, revision.ticket) for revision in revisions.revisions_of_commit(gate, commit)]
    for ticket in sorted(known, key=lambda ticket: ticket.state != "open"):
        if ticket.branch != branch:
            continue
        require_open(gate, ticket)
        if (newest := revisions.get_revision(gate, ticket.id)).sha != commit:
            reason = f"This is an earlier revision of {ticket.name}, whose newest is {newest.number}."
            step = submit_command(remote, commit, ticket.name)
            raise GateError("stale-revision", f"{reason} To go back to it, push to the ticket.", step)
        return ticket
    return None
