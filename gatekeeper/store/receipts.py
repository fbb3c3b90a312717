"""How far signing has got, and the moves that receipts are made from."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, field
from typing import Any

from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.core.layout import Layout
from gatekeeper.policy.names import RECEIPTS
from gatekeeper.policy.problem import Problem, pack, unpack
from gatekeeper.store.gate import Gate

_SIGNED, _TROUBLE = "receipts_signed", "receipts_trouble"  # in `meta`
_NEWS = "+kind IN ('landing', 'acknowledged', 'config')"


@dataclass(frozen=True)
class Signed:
    """What the last signing left. If the notes are anything else, they are made again."""

    key: str = ""  # its id
    notes: str | None = None  # the commit
    entry: int = 0  # of the ledger: all up to here is signed
    key_statements: list[str] = field(default_factory=list)  # a retired key cannot make its own again


def key_path(layout: Layout) -> str:
    return os.path.join(layout.state, "receipts.key")


def next_key_path(layout: Layout) -> str:
    """It exists only while a rotation is under way."""
    return os.path.join(layout.state, "receipts.next.key")


def load_signed(gate: Gate) -> Signed:
    return Signed(**json.loads(get_meta(gate.db.conn, _SIGNED) or "{}"))


def save_signed(gate: Gate, signed: Signed) -> None:
    set_meta(gate.db.conn, _SIGNED, json.dumps(asdict(signed)))


def is_signing_due(gate: Gate) -> bool:
    signed = load_signed(gate)
    return (
        newest_entry(gate, signed.entry) > signed.entry
        or gate.git.read_ref(RECEIPTS) != signed.notes
        or not os.path.exists(key_path(gate.layout))
        or os.path.exists(next_key_path(gate.layout))
    )


def newest_entry(gate: Gate, after: int) -> int:
    """The last entry of the ledger that may call for a receipt, or `after` if none has come since."""
    query = f"SELECT id FROM ledger WHERE id > ? AND {_NEWS} ORDER BY id DESC LIMIT 1"
    return int((gate.db.execute(query, [after]).fetchone() or [after])[0])


def recorded_moves(gate: Gate, after: int, until: int) -> list[dict[str, Any]]:
    """Ledger entries that moved a branch or owned up to a move. `grounds` is None if the hook stored none."""
    rows = gate.db.query(
        "SELECT id, at, kind, actor, ticket, detail, hash, (SELECT grounds FROM landing_grounds"
        "  JOIN landings ON landings.id = landing WHERE landings.ticket = ledger.ticket AND state = 'landed'"
        " ) AS grounds FROM ledger WHERE id > ? AND id <= ? AND +kind IN ('landing', 'acknowledged') ORDER BY id",
        [after, until],
    )
    moves = [{**row, "detail": json.loads(row["detail"])} for row in rows]
    return [move for move in moves if "branch" in move["detail"]]


def signing_trouble(gate: Gate) -> Problem | None:
    """Why the last try failed, if it did."""
    stored = get_meta(gate.db.conn, _TROUBLE)
    return Problem.from_json(unpack(json.loads(stored))) if stored else None


def note_signing_trouble(gate: Gate, trouble: Problem | None) -> None:
    set_meta(gate.db.conn, _TROUBLE, json.dumps(pack(trouble.as_json())) if trouble else None)
