"""Opening many tickets from one file: all of them, or none."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace

from gatekeeper.agents.resolve import require_known
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import parse_id
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.tickets import clean_paths, clean_priority, clean_text, clean_title, create_ticket
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket, get_ticket, linked_tickets, list_tickets, set_origin
from gatekeeper.upkeep.ticket_files import Draft, TicketFile


@dataclass
class Imported:
    opened: list[Ticket] = field(default_factory=list)
    existing: list[Ticket] = field(default_factory=list)  # from the same link, or open with the same text


def import_tickets(gate: Gate, file: TicketFile, branch: str | None = None) -> Imported:
    """Importing a file again opens only what is new in it. Clones are made when they are first needed."""
    result, by_title = Imported(), dict[str, Ticket]()
    with gate.transaction():
        known = {(one.title, one.body, one.branch): one for one in list_tickets(gate, "open")}
        linked, uses = linked_tickets(gate), Counter(draft.link for draft in file.drafts)
        check_drafts(gate, file, branch)  # first, so that the log never names a ticket that was rolled back
        for draft in file.drafts:
            title, body, target = _identity(gate, draft, branch)
            ticket = known.get((title, body, target)) or known.get((title, clean_text(draft.body), target))
            if ticket and ticket.link and draft.link not in ("", ticket.link):
                ticket = None  # another issue, in the same words
            if draft.link in linked and uses[draft.link] == 1:  # whatever was said on the issue since
                ticket = get_ticket(gate, linked[draft.link])
            if ticket is None:
                after = [
                    by_title[name].id if name in by_title else name for name in map(one_line, draft.after)
                ]
                choices = {
                    key: getattr(draft, key) or None for key in ("agent", "model", "effort", "priority")
                }
                ticket = create_ticket(
                    gate, title, body=body, branch=target, after=after, paths=draft.paths, choices=choices
                )
                if draft.link or draft.labels:
                    set_origin(gate, ticket.id, draft.link, draft.labels)
                    ticket = get_ticket(gate, ticket.id)
                known[title, body, target] = ticket
                result.opened.append(ticket)
            else:
                result.existing.append(ticket)
            by_title[title] = ticket
    return result


def fill_in(
    file: TicketFile, *, agent: str | None, model: str | None, effort: str | None, priority: int | None
) -> None:
    """Gives these to the entries that have none of their own. A model and an effort go only with their agent."""
    for place, draft in enumerate(file.drafts):
        if draft.agent in ("", agent):
            names = draft.agent or agent or "", draft.model or model or "", draft.effort or effort or ""
            draft = replace(draft, agent=names[0], model=names[1], effort=names[2])
        file.drafts[place] = replace(draft, priority=priority) if draft.priority is None else draft


def check_drafts(gate: Gate, file: TicketFile, branch: str | None = None) -> None:
    """Raises for the first entry that could not become a ticket."""
    earlier: set[str] = set()
    for draft in file.drafts:
        try:
            title, _, target = _identity(gate, draft, branch)
            clean_paths(draft.paths)
            clean_priority(draft.priority or 0)
            if draft.agent:
                require_known(gate.config, draft.agent)
            if target not in gate.config.protected:
                reason = f"{one_line(target)} is not a protected branch."
                raise GateError("no-branch", reason, Command("config get protected"))
            for name in set(map(one_line, draft.after)) - earlier:
                _require_ticket(gate, name)
        except GateError as error:
            reason = f"{file.name}, {draft.where}: {error.message} No ticket was opened."
            step = 'Correct its "agent".' if error.code == "unknown-agent" else error.next_step
            raise GateError(error.code, reason, step) from None
        earlier.add(title)


def _identity(gate: Gate, draft: Draft, branch: str | None) -> tuple[str, str, str]:
    return (
        clean_title(draft.title),
        clean_text(f"{draft.body.rstrip()}\n\n{draft.comments}"),
        draft.branch or branch or gate.config.protected[0],
    )


def _require_ticket(gate: Gate, name: str) -> None:
    # A bare number could mean a ticket or a place in the file.
    if parse_id(name, "T", bare=False) is None:
        reason = f"\"after\" names '{name[:80]}', which is not the title of an earlier entry."
        raise GateError("bad-after", reason, 'Give such a title, or an existing ticket like "T-1".')
    get_ticket(gate, name)
