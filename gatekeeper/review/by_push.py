"""Submitting by `git push`: finds the ticket that the work belongs to, or opens one."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from gatekeeper.core.errors import GateError
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import parse_id, ticket_name
from gatekeeper.policy.refs import submit_command
from gatekeeper.review.submit import Change, Submission, examine, flags_of, store_revision, submit_commit
from gatekeeper.review.tickets import LONGEST_TITLE, clean_title, edit_ticket, open_ticket, require_open
from gatekeeper.store import revisions
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision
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


@dataclass(frozen=True)
class _Written:
    """What an amend or a rebase leaves unchanged in a commit, and whether one happened."""

    sha: str
    author: str
    authored: str
    rewritten: bool
    subject: str
    body: str


def submit_push(gate: Gate, target: str, commit: str, options: PushOptions, remote: str) -> Submission:
    """`target` is what follows refs/for/: a protected branch or a ticket."""
    if target in gate.config.protected:
        with gate.lock(f"for-{target}"):  # two pushes of the same work must find each other
            return _for_branch(gate, target, commit, options, remote)
    if parse_id(target, "T") is None:
        reason = f"'{one_line(target)}' is neither a ticket nor a protected branch."
        raise GateError("reserved-ref", reason, submit_command(remote, commit, gate.config.protected[0]))
    return _add_revision(gate, get_ticket(gate, target), commit, options)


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
    own = _read(gate, [sha for sha in change.commits if sha not in owners] or [commit])
    same, similar = (None, None) if options.new else _relatives(gate, branch, change, own)
    if same is not None:
        submission = _add_revision(gate, get_ticket(gate, same), commit, options)
        note = f"This is {ticket_name(same)}'s work, amended. For a separate ticket, push with -o new."
        return dataclasses.replace(submission, notes=(note, *submission.notes))
    flags = flags_of(gate, change, branch, None, ())
    title = options.title or one_line(own[-1].subject)[:LONGEST_TITLE] or f"Commit {commit[:12]}"
    with gate.transaction():
        ticket = open_ticket(gate, title, body=options.message or own[-1].body, branch=branch)
        submission = store_revision(gate, ticket, change, flags, message=options.message)
    related = dict.fromkeys(owners.values(), "builds on") | ({similar: "resembles"} if similar else {})
    notes = [
        f"This new ticket {relation} {ticket_name(other)}. If you meant a new revision of that one:"
        f" gatekeeper ticket close {ticket.name}; {submit_command(remote, commit, ticket_name(other))}"
        for other, relation in related.items()
        if get_ticket(gate, other).state == "open"
    ]
    return dataclasses.replace(submission, notes=tuple(notes))


def _ticket_with_commit(gate: Gate, branch: str, commit: str, remote: str) -> Ticket | None:
    known = [get_ticket(gate, revision.ticket) for revision in revisions.revisions_of_commit(gate, commit)]
    for ticket in sorted(known, key=lambda ticket: ticket.state != "open"):
        if ticket.branch != branch:
            continue
        require_open(gate, ticket)
        if (newest := revisions.get_revision(gate, ticket.id)).sha != commit:
            reason = f"This is an earlier revision of {ticket.name}, whose newest is {newest.number}."
            raise GateError(
                "stale-revision",
                f"{reason} To go back to it, push to the ticket.",
                submit_command(remote, commit, ticket.name),
            )
        return ticket
    return None


def _relatives(gate: Gate, branch: str, change: Change, own: list[_Written]) -> tuple[int | None, int | None]:
    """The open ticket that this work is a rewrite of, or else one that it resembles."""
    similar, paths, included = None, set(change.paths), set(change.commits)
    for revision in revisions.newest_open_revisions(gate, branch):
        if revision.sha in included or not paths & revisions.revision_paths(gate, revision):
            continue
        if revision.tree == change.tree:
            return revision.ticket, None
        for theirs in _own_commits(gate, revision, included):
            for ours in own:
                same_time, same_subject = ours.authored == theirs.authored, ours.subject == theirs.subject
                if ours.author != theirs.author:
                    continue
                if same_time and (same_subject or ours.rewritten):
                    return revision.ticket, None
                if same_time or same_subject:
                    similar = similar or revision.ticket
    return None, similar


def _own_commits(gate: Gate, revision: Revision, but_not: set[str]) -> list[_Written]:
    owners = revisions.commit_owners(gate, revisions.revision_commits(gate, revision))
    return _read(
        gate, [sha for sha, owner in owners.items() if owner == revision.ticket and sha not in but_not][:200]
    )


def _read(gate: Gate, commits: list[str]) -> list[_Written]:
    if not commits:
        return []
    fields = "--format=%H%n%ae%n%at%n%ct%n%s%n%b"
    listing = gate.git.text(
        "log", "-z", "--no-walk=unsorted", "--stdin", fields, data="\n".join(commits).encode()
    )
    rows = (entry.split("\n", 5) for entry in listing.split("\0") if entry)
    return [
        _Written(sha, author, at, at != done, subject, body) for sha, author, at, done, subject, body in rows
    ]
