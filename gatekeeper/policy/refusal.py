"""Why something may not land."""

from __future__ import annotations

from gatekeeper.policy.names import ticket_name


class Refusal:
    """A code, its reason, and a next command that is safe to obey literally."""

    def __init__(self, code: str, reason: str, next_step: str, ticket: int | None = None) -> None:
        self.code = code
        self.reason = reason
        self.next_step = next_step
        self.ticket = ticket

    def as_json(self) -> dict[str, str | None]:
        ticket = None if self.ticket is None else ticket_name(self.ticket)
        return {"code": self.code, "ticket": ticket, "message": self.reason, "next": self.next_step}
