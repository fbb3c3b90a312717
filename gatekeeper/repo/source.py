"""What a gate was installed from."""

from __future__ import annotations

from pathlib import Path

from gatekeeper.core.database import get_meta
from gatekeeper.store.gate import Gate

# Keys in the table `meta`.
CHECKOUT = "checkout"
GATE_PATH = "gate_path"  # where the gate was when it was last installed or repaired
SOURCE_URL = "source_url"  # where the project really lives


def source_checkout(gate: Gate) -> Path | None:
    path = get_meta(gate.db.conn, CHECKOUT)
    return Path(path) if path and Path(path).is_dir() else None
