"""What the flag detectors need from the database."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.store.gate import Gate

_KEY = "fingerprint_key"


class Landed(NamedTuple):
    ticket: int
    old: str
    new: str


def fingerprint_key(gate: Gate) -> bytes:
    """This gate's own random key, so that nobody can test guesses at a password against a fingerprint."""
    key = get_meta(gate.db.conn, _KEY)
    if key is None:
        with gate.transaction():
            key = get_meta(gate.db.conn, _KEY) or os.urandom(32).hex()
            set_meta(gate.db.conn, _KEY, key)
    return bytes.fromhex(key)


def landed_at(gate: Gate, commits: list[str]) -> list[Landed]:
    """The tickets whose landings made these commits, in the order of the commits."""
    rows = gate.db.execute(
        "SELECT ticket, old, new FROM json_each(?) AS wanted CROSS JOIN landings ON new = wanted.value"
        " WHERE state = 'landed' AND ticket IS NOT NULL ORDER BY wanted.key",
        [json.dumps(commits)],
    )
    return [Landed(*row) for row in rows]
