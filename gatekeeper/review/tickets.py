"""Opening, editing, closing and reopening tickets."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from gatekeeper.core.text import one_line, storable
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.attachments import Upload, attach, unattach
from gatekeeper.store import tickets
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import is_claimed
from gatekeeper.store.revisions import hand_over_if_closed
from gatekeeper.store.tickets import PLANS, Ticket, get_ticket

LONGEST_TITLE = 200
LONGEST_TEXT = 200_000
HIGHEST_PRIORITY = 1_000_000


def create_ticket(
    gate: Gate,
    title: str,
    *,
    body: str = "",
    branch: str | None = None,
    after: Sequence[str | int] = (),
    paths: Sequence[str] = (),
    choices: Mapping[str, str | int | None] | None = None,
    attachments: Sequence[Upload] = (),
) -> Ticket:
    """Records the ticket. Its clone is made by `workspace.create_clone`.

    `choices` may hold its agent, model, effort and priority.
    """
    protected = gate.config.protected
    branch = branch or protected[0]
    if branch not in protected:
        reason = f"{one_line(branch)} is not a protected branch. Tickets are for: {', '.join(protected)}."
        raise GateError("no-branch", reason, Command("config get protected"))
    gate.tip(branch)
    with gate.transaction():
        waits_for = [get_ticket(gate, other).id for other in after]
        number = tickets.insert_ticket(
            gate, title=clean_title(title), body=clean_text(body), branch=branch, paths=clean_paths(paths)
        )
        tickets.set_waits(gate, number, waits_for)
        _equip(gate, get_ticket(gate, number), choices or {}, attachments)
    ticket = get_ticket(gate, number)
    gate.log.info("ticket-opened", ticket=ticket.name, actor=gate.actor)
    return ticket


def edit_ticket(
    gate: Gate,
    ticket: Ticket,
    *,
    title: str | None = None,
    body: str | None = None,
    after: Sequence[str | int] | None = None,
    paths: Sequence[str] | None = None,
    choices: Mapping[str, str | int | None] | None = None,
    attachments: Sequence[Upload] = (),
    unattached: Sequence[str] = (),
) -> Ticket:
    """None leaves a field as it is."""
    columns: dict[str, object] = {}
    if title is not None:
        columns["title"] = clean_title(title)
    if body is not None:
        columns["body"] = clean_text(body)
    if paths is not None:
        columns["paths"] = json.dumps(clean_paths(paths, ticket.paths))
    with gate.transaction():
        ticket = require_undecided(gate, ticket)
        tickets.set_columns(gate, ticket.id, **columns)
        unattach(gate, ticket, unattached)
        _equip(gate, ticket, choices or {}, attachments)
        if after is not None:
            others = [get_ticket(gate, other) for other in after]
            _refuse_circle(gate, ticket, others)
            tickets.set_waits(gate, ticket.id, [other.id for other in others])
            gate.record("waits", ticket.id, after=[other.name for other in others])
    gate.log.info("ticket-edited", ticket=ticket.name, actor=gate.actor)
    return get_ticket(gate, ticket.id)


def set_priority(gate: Gate, ticket: Ticket, priority: int | str) -> Ticket:
    """Higher starts sooner, also for jobs that already wait."""
    with gate.transaction():
        tickets.set_choices(gate, require_open(gate, ticket).id, priority=clean_priority(priority))
    gate.log.info("ticket-edited", ticket=ticket.name, actor=gate.actor, priority=priority)
    return get_ticket(gate, ticket.id)


def mark_closed(gate: Gate, ticket: Ticket) -> Ticket:
    with gate.transaction():
        require_undecided(gate, ticket)
        return _set_state(gate, ticket, "closed")


def reopen_ticket(gate: Gate, ticket: Ticket) -> Ticket:
    with gate.transaction():
        ticket = get_ticket(gate, ticket.id)
        if ticket.state == "merged":
            raise GateError("ticket-merged", f"{ticket.name} has landed.", Command("revert", ticket.name))
        return ticket if ticket.state == "open" else _set_state(gate, ticket, "open")


def require_open(gate: Gate, ticket: Ticket) -> Ticket:
    """The ticket as it is now, if it is still open."""
    gate.settle()
    ticket = get_ticket(gate, ticket.id)
    if ticket.state == "merged":
        reason = f"{ticket.name} has already landed on {ticket.branch}."
        raise GateError("ticket-merged", reason, Command("ticket show", ticket.name))
    if ticket.state == "closed" and ticket.id != PLANS:
        raise GateError("ticket-closed", f"{ticket.name} is closed.", Command("ticket reopen", ticket.name))
    return ticket


def require_undecided(gate: Gate, ticket: Ticket) -> Ticket:
    """Call inside the transaction that changes what the hooks read: a claimed landing can no longer be stopped."""
    ticket = require_open(gate, ticket)
    if is_claimed(gate, ticket.id):
        reason = f"Too late: the gate has accepted a push that is landing {ticket.name} right now."
        raise GateError("already-landing", reason, Command("ticket show", ticket.name))
    return ticket


def clean_title(title: str) -> str:
    title = one_line(title.removeprefix("\ufeff"))
    if not title or len(title) > LONGEST_TITLE:
        reason = f"A title needs 1 to {LONGEST_TITLE} characters, and this one has {len(title):,}."
        raise GateError("bad-title", reason, "Give a short title, and put the details in the body.")
    return title


def clean_text(text: str) -> str:
    """For a body or a review message."""
    if len(text) > LONGEST_TEXT:
        reason = f"The text has {len(text):,} characters; the limit is {LONGEST_TEXT:,}."
        raise GateError("too-large", reason, "Shorten it, or commit it as a file and point to that.")
    return storable(text).replace("\r\n", "\n").replace("\0", "\\x00").rstrip().lstrip("\n")


def clean_priority(priority: int | str) -> int:
    text = str(priority).strip() or "0"
    if not re.fullmatch(r"[-+]?\d{1,7}", text) or abs(int(text)) > HIGHEST_PRIORITY:
        reason = f"A priority is a whole number within {HIGHEST_PRIORITY:,} of 0, and '{one_line(text)[:40]}' is not."
        raise GateError("bad-priority", reason, "Give one such as 5 or -1. Higher starts sooner.")
    return int(text)


def clean_paths(paths: Sequence[str], kept: Sequence[str] = ()) -> list[str]:
    globs = [storable(path).strip().removeprefix("./") or "." for path in paths if path.strip()]
    if globs:
        from gatekeeper.core.globs import validate  # slow to import

        validate(globs, "The ticket's paths", kept=kept)
    return globs


def _equip(
    gate: Gate, ticket: Ticket, choices: Mapping[str, str | int | None], files: Sequence[Upload]
) -> None:
    given = {key: str(value) for key, value in choices.items() if value is not None}
    if "priority" in given:
        tickets.set_choices(gate, ticket.id, priority=clean_priority(given.pop("priority")))
    if given:
        from gatekeeper.review.choices import change_choices  # which loads the agents

        change_choices(gate, ticket, given)
    attach(gate, ticket, files)


def _set_state(gate: Gate, ticket: Ticket, state: str) -> Ticket:
    event = "closed" if state == "closed" else "reopened"
    tickets.set_columns(gate, ticket.id, state=state)
    hand_over_if_closed(gate, ticket.id)
    gate.record(event, ticket.id)
    gate.log.info(f"ticket-{event}", ticket=ticket.name, actor=gate.actor)
    return get_ticket(gate, ticket.id)


def _refuse_circle(gate: Gate, ticket: Ticket, others: list[Ticket]) -> None:
    waiting, visited = [other.id for other in others], set()
    while waiting:
        number = waiting.pop()
        if number == ticket.id:
            reason = f"{ticket.name} would wait for itself, so it could never land."
            raise GateError("bad-after", reason, Command("ticket show", others[0].name))
        if number not in visited:
            visited.add(number)
            waiting += get_ticket(gate, number).waits_for
