"""Files for a ticket's agent. They are rows, so that a backup holds exactly those that its tickets name."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from gatekeeper.core.clock import now
from gatekeeper.store.gate import Gate


@dataclass(frozen=True)
class Attachment:
    id: int
    run: int | None
    name: str
    image_type: str | None
    size: int

    def as_json(self) -> dict[str, object]:
        return {**vars(self), "run": self.run and f"R-{self.run}"}


def list_attachments(gate: Gate, ticket: int) -> list[Attachment]:
    """Oldest first."""
    return _select(gate, "ticket = ?", ticket)


def unsent_uploads(gate: Gate) -> list[Attachment]:
    """What this person has put into forms that are not sent yet."""
    return _select(gate, "ticket IS NULL AND actor = ?", gate.actor)


def content_of(gate: Gate, attachment: Attachment) -> bytes:
    return bytes(
        gate.db.execute("SELECT content FROM attachments WHERE id = ?", [attachment.id]).fetchone()[0]
    )


def insert_attachment(
    gate: Gate, ticket: int | None, run: int | None, name: str, image_type: str | None, content: bytes
) -> int:
    values = [ticket, run, name, image_type, gate.actor, now(), content]
    return (
        gate.db.execute("INSERT INTO attachments VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0
    )


def delete_attachments(gate: Gate, attachments: Iterable[Attachment]) -> None:
    with gate.transaction():
        for attachment in attachments:
            gate.db.execute("DELETE FROM attachments WHERE id = ?", [attachment.id])


def forget_old_uploads(gate: Gate) -> None:
    gate.db.execute("DELETE FROM attachments WHERE ticket IS NULL AND created_at < date('now', '-1 day')")


def record_sent(gate: Gate, run: int, attachments: Iterable[Attachment]) -> None:
    with gate.transaction():
        for attachment in attachments:
            gate.db.execute("INSERT OR IGNORE INTO sent_attachments VALUES (?, ?)", [attachment.id, run])


def seen_in(gate: Gate, session: int) -> set[int]:
    """Those that went with a prompt of this conversation to which the model replied."""
    query = (
        "SELECT attachment FROM sent_attachments JOIN runs ON runs.id = run"
        " WHERE session = ? AND (outcome = 'succeeded' OR tokens_output > 0)"
    )
    return {number for (number,) in gate.db.execute(query, [session])}


def _select(gate: Gate, condition: str, *values: object) -> list[Attachment]:
    query = (
        f"SELECT id, run, name, image_type, length(content) FROM attachments WHERE {condition} ORDER BY id"
    )
    return [Attachment(*row) for row in gate.db.execute(query, values)]
