"""Opening many tickets from one file: all of them, or none."""

from __future__ import annotations

from dataclasses import dataclass, field

from gatekeeper.core.text import one_line
from gatekeeper.policy.names import parse_id
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.tickets import clean_paths, clean_text, clean_title, create_ticket
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket, get_ticket, list_tickets
from gatekeeper.upkeep.ticket_files import Draft, TicketFile


@dataclass
class Imported:
    opened: list[Ticket] = field(default_factory=list)
    existing: list[Ticket] = field(default_factory=list)  # open already, with the same title and body


def import_tickets(gate: Gate, file: TicketFile, branch: str | None = None) -> Imported:
    """Importing a file again opens only what is new in it. Clones are made when they are first needed."""
    result, by_title = Imported(), dict[str, Ticket]()
    with gate.transaction():
        known = {(one.title, one.body, one.branch): one for one in list_tickets(gate, "open")}
        check_drafts(gate, file, branch)  # first, so that the log never names a ticket that was rolled back
        for draft in file.drafts:
            title, body, target = _identity(gate, draft, branch)
            if (ticket := known.get((title, body, target))) is None:
                after = [
                    by_title[name].id if name in by_title else name for name in map(one_line, draft.after)
                ]
                ticket = create_ticket(gate, title, body=body, branch=target, after=after, paths=draft.paths)
                known[title, body, target] = ticket
                result.opened.append(ticket)
            else:
                result.existing.append(ticket)
            by_title[title] = ticket
    return result


def check_drafts(gate: Gate, file: TicketFile, branch: str | None = None) -> None:
    """Raises for the first entry that could not become a ticket."""
    earlier: set[str] = set()
    for draft in file.drafts:
        try:
            title, _, target = _identity(gate, draft, branch)
            clean_paths(draft.paths)
            if target not in gate.config.protected:
                reason = f"{one_line(target)} is not a protected branch."
                raise GateError("no-branch", reason, Command("config get protected"))
            for name in set(map(one_line, draft.after)) - earlier:
                _require_ticket(gate, name)
        except GateError as error:
            reason = f"{file.name}, {draft.where}: {error.message} No ticket was opened."
            raise error.error(message=reason) from None
        earlier.add(title)


def _identity(gate: Gate, draft: Draft, branch: str | None) -> tuple[str, str, str]:
    return (
        clean_title(draft.title),
        clean_text(draft.body),
        draft.branch or branch or gate.config.protected[0],
    )


def _require_ticket(gate: Gate, name: str) -> None:
    # A bare number could mean a ticket or a place in the file.
    if parse_id(name, "T", bare=False) is None:
        reason = f"\"after\" names '{name[:80]}', which is not the title of an earlier entry."
        raise GateError("bad-after", reason, 'Give such a title, or an existing ticket like "T-1".')
    get_ticket(gate, name)
