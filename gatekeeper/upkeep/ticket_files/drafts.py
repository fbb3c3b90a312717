"""Tickets as a file describes them."""

from __future__ import annotations

from dataclasses import dataclass, field

from gatekeeper.policy.problem import GateError

MOST_TICKETS = 1000
_FORMS = 'Write a Markdown list with one "- Title" a ticket, or JSON like [{"title": "...", "body": "..."}].'


@dataclass(frozen=True)
class Draft:
    where: str  # "line 3" or "entry 2"
    title: str
    body: str = ""
    after: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    branch: str = ""
    agent: str = ""
    model: str = ""
    effort: str = ""
    priority: int | None = None
    link: str = ""
    labels: tuple[str, ...] = ()
    comments: str = ""  # of the issue, as they are to follow the body


@dataclass
class TicketFile:
    name: str
    drafts: list[Draft] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # whatever in the file went into no ticket

    def error(self, problem: str, where: str = "") -> GateError:
        return GateError("bad-import", f"{self.name}{f', {where}' if where else ''}: {problem}", _FORMS)

    def too_large(self, limit: str) -> GateError:
        return GateError("too-large", f"{self.name} has more than {limit}.", "Split it into smaller files.")
