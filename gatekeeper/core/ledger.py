"""The append-only, hash-chained record that `gatekeeper audit` reads."""

from __future__ import annotations

from gatekeeper.core.clock import now
from gatekeeper.core.database import Transaction
from gatekeeper.core.lean import sha256, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection


def entry_hash(previous: str, at: str, kind: str, actor: str, ticket: int | None, detail: str) -> str:
    return sha256(to_json([previous, at, kind, actor, ticket, detail]).encode())


def record(connection: Connection, kind: str, actor: str, ticket: int | None, /, **detail: object) -> None:
    """Append one entry, in the caller's transaction if there is one."""
    with Transaction(connection):
        last = connection.execute("SELECT hash FROM ledger ORDER BY id DESC LIMIT 1").fetchone()
        entry = (now(), kind, actor, ticket, to_json(detail))
        connection.execute(
            "INSERT INTO ledger (at, kind, actor, ticket, detail, hash) VALUES (?, ?, ?, ?, ?, ?)",
            (*entry, entry_hash(last[0] if last else "", *entry)),
        )
