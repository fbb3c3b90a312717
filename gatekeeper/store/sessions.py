"""Sessions: conversations with an agent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

from gatekeeper.core.clock import now
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import parse_id
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import get_ticket


@dataclass(frozen=True)
class Session:
    id: int
    ticket: int
    role: str
    agent: str
    pinned: bool
    conversation: str
    state: str
    created_at: str

    @property
    def name(self) -> str:
        return session_name(self.id)


def session_name(number: int) -> str:
    return f"S-{number}"


def get_session(gate: Gate, name: str | int) -> Session:
    """By number, or as people type it: `S-1`, `1`, `T-1` for its newest session, or `R-1` for that run's."""
    text = session_name(name) if isinstance(name, int) else name
    if parse_id(text, "T", bare=False) is not None:
        return _session_of_ticket(gate, text)
    if (number := parse_id(text, "S")) is not None:
        found = _select(gate, "id = ?", number)
    elif (number := parse_id(text, "R", bare=False)) is not None:
        found = _select(gate, "id = (SELECT session FROM runs WHERE id = ?)", number)
    else:
        reason = f"'{one_line(text)[:80]}' does not name a session. Use S-1, or T-1 for a ticket's newest."
        raise GateError("no-session", reason, Command("session list"))
    if not found:
        reason = f"There is no session for {text.strip().upper()}."
        raise GateError("no-session", reason, Command("session list --all"))
    return found[0]


def list_sessions(gate: Gate, ticket: int | None = None, archived: bool = False) -> list[Session]:
    """Newest first. `archived` adds the archived ones."""
    state = "1" if archived else "state = 'open'"
    return _select(gate, state) if ticket is None else _select(gate, f"{state} AND ticket = ?", ticket)


def is_superseded(gate: Gate, session: Session) -> bool:
    """Whether the ticket's work has gone on in a later session, even one since archived or deleted."""
    query = "SELECT 1 FROM sessions WHERE ticket = ? AND role = ? AND id > ?"
    return gate.db.execute(query, [session.ticket, session.role, session.id]).fetchone() is not None


def insert_session(gate: Gate, ticket: int, role: str, agent: str, pinned: bool) -> int:
    row = {"ticket": ticket, "role": role, "agent": agent, "pinned": pinned, "created_at": now()}
    return cast(int, gate.db.table("sessions").insert(row).last_pk)


def set_conversation(gate: Gate, session: int, conversation: str) -> None:
    gate.db.execute("UPDATE sessions SET conversation = ? WHERE id = ?", [conversation, session])


def conversation_of(gate: Gate, session: int) -> str:
    return str(gate.db.execute("SELECT conversation FROM sessions WHERE id = ?", [session]).fetchone()[0])


def mark_archived(gate: Gate, session: int) -> None:
    gate.db.execute("UPDATE sessions SET state = 'archived' WHERE id = ? AND state = 'open'", [session])


def erase_session(gate: Gate, session: int) -> None:
    """Removes all that was said. Each run keeps its outcome and cost."""
    with gate.transaction():
        for statement in (
            "DELETE FROM events WHERE session = ?",
            "DELETE FROM controls WHERE run IN (SELECT id FROM runs WHERE session = ?)",
            "UPDATE reports SET text = NULL WHERE run IN (SELECT id FROM runs WHERE session = ?)",
            "UPDATE runs SET prompt = '', asks = NULL WHERE session = ?",
            "UPDATE sessions SET state = 'deleted', conversation = '' WHERE id = ?",
        ):
            gate.db.execute(statement, [session])


def _session_of_ticket(gate: Gate, name: str) -> Session:
    """The one whose run is next to finish, else the newest; a reviewer's only while it is at work."""
    ticket = get_ticket(gate, name)
    at_work = "id = (SELECT session FROM runs WHERE ticket = ? AND outcome IS NULL ORDER BY id LIMIT 1)"
    found = _select(gate, at_work, ticket.id) or list_sessions(gate, ticket.id, archived=True)
    if not found:
        reason = f"{ticket.name} has no session."
        raise GateError("no-session", reason, Command("run-agent", ticket.name))
    return next((session for session in found if session.role == "work"), found[0])


def _select(gate: Gate, condition: str, *values: int) -> list[Session]:
    query = f"SELECT * FROM sessions WHERE state != 'deleted' AND {condition} ORDER BY id DESC"
    return [Session(**{**row, "pinned": bool(row["pinned"])}) for row in gate.db.query(query, values)]
